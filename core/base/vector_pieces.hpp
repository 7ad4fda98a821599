#pragma once

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {

/// `for_pieces`, with `body` compiled for the processor's fastest instructions.
template <class Body>
void for_vector_pieces(std::size_t items, std::size_t piece_size, const Body& body) {
  for_pieces(items, piece_size,
             [&](Range piece) { cpu::run_with_fastest([body, piece] { body(piece); }); });
}

}  // namespace voxseg
