#include "core/io/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "core/base/error.hpp"

namespace voxseg::io {

void make_folder(const Path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (!error && faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw Error(Fault::output, folder,
                "it cannot be made a folder to write to (" + error.message() + ")",
                "Check the permissions, or choose another place");
  }
}

Descriptor lock_file(const Path& path) {
  // NFS locks only what is open for writing.
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  while (file && flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return file;
}

}  // namespace voxseg::io
