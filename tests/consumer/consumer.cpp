#include <iostream>
#include <voxseg/voxseg.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: consumer INPUT LABELS\n";
    return 2;
  }
  try {
    const voxseg::Result result = voxseg::Segmenter().segment({{argv[1]}});
    for (const std::string& warning : result.warnings) std::cerr << warning << '\n';
    result.save(argv[2]);
    return 0;
  } catch (const voxseg::Error& error) {
    std::cerr << error.what() << '\n';
    return error.exit_code();
  }
}
