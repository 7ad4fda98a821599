#include "core/io/byte_source.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "core/base/digest.hpp"
#include "core/io/compression.hpp"

namespace voxseg::io {
namespace {

Error cannot_open(const Path& path, int code) {
  std::error_code ignored;
  if (code == ENOENT && is_symlink(path, ignored)) {
    return input_error("it is a link to a file that is not there",
                       "Fetch the content (datalad get, git annex get), or mend the link");
  }
  if (code == ENOENT) return input_error("there is no such file or folder", "Check the path");
  return input_error("it cannot be opened (" + system_message(code) + ")",
                     "Check the path and its permissions");
}

class FileSource final : public ByteSource {
 public:
  // O_NONBLOCK, so that a pipe with no writer is refused and not waited for.
  explicit FileSource(const Path& path)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status {};
    if (!file_ || fstat(file_.get(), &status) != 0) throw cannot_open(path, errno);
    if (!S_ISREG(status.st_mode)) {
      throw input_error("it is not a regular file", "Save what it gives to a file, and name that");
    }
    size_ = static_cast<std::uint64_t>(status.st_size);
  }

  std::size_t read(std::span<char> into) override {
    const std::size_t wanted = std::min<std::uint64_t>(into.size(), most_left());
    for (std::size_t done = 0; done < wanted;) {
      const ssize_t count =
          pread(file_.get(), &into[done], wanted - done, static_cast<off_t>(position_ + done));
      if (count == 0) throw changed_while_read();
      if (count < 0 && errno != EINTR) {
        throw input_error("it cannot be read (" + system_message() + ")",
                          "Check the disk or the network share that it is on");
      }
      done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    position_ += wanted;
    return wanted;
  }

  [[nodiscard]] std::uint64_t most_left() const override { return size_ - position_; }

  std::uint64_t skip(std::uint64_t count) override {
    count = std::min(count, most_left());
    position_ += count;
    return count;
  }

 private:
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

Source open_layers(const Path& path, int layers) {
  Source source = open_file(path);
  for (int layer = 0; layer < layers; ++layer) source = inflate(std::move(source), Wrapper::gzip);
  return source;
}

}  // namespace

std::uint64_t ByteSource::skip(std::uint64_t count) {
  std::vector<char> scratch(std::min<std::uint64_t>(count, 1 << 18));
  std::uint64_t done = 0;
  while (done < count) {
    const std::size_t got =
        read(std::span(scratch).first(std::min<std::uint64_t>(scratch.size(), count - done)));
    if (got == 0) break;
    done += got;
  }
  return done;
}

std::string ByteSource::read_text(std::size_t count) {
  std::string text;
  for (std::size_t got = 1; got > 0 && text.size() < count;) {
    const std::size_t before = text.size();
    text.resize(before + std::min<std::uint64_t>({count - before, most_left(), 1 << 22}));
    got = read(std::span(text).subspan(before));
    text.resize(before + got);
  }
  return text;
}

Source open_file(const Path& path) {
  return std::make_unique<FileSource>(path);
}

Source open_contents(const Path& path) {
  // Some web servers compress a .gz once more. A third layer is no accident.
  constexpr int kMostLayers = 2;
  int layers = 0;
  while (layers < kMostLayers && is_gzip(open_layers(path, layers)->read_text(3))) ++layers;
  return open_layers(path, layers);
}

MemoryFile::MemoryFile(std::string_view bytes) : file_(memfd_create("voxseg", MFD_CLOEXEC)) {
  if (!file_ || !write_all(file_.get(), bytes))
    throw std::system_error(errno, std::system_category());
}

std::string digest_of_files(const std::vector<Path>& paths) {
  Digest digest;
  std::vector<char> room(std::size_t{1} << 17);
  for (const Path& path : paths) {
    concerning(path, [&] {
      const Source source = open_file(path);
      for (std::size_t count = 0; (count = source->read(room)) > 0;)
        digest.add({room.data(), count});
    });
  }
  return digest.text();
}

}  // namespace voxseg::io
