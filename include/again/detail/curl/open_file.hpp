// What a download needs of the system beyond <filesystem>: locks, owners and flushing.
#pragma once

#include <again/detail/config.hpp>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <cerrno>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct file_closer {
    void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using open_file = std::unique_ptr<std::FILE, file_closer>;

#ifdef _WIN32

// Windows itself refuses to remove or rename a file that is open.

inline open_file create_held(const std::filesystem::path& path) {
    return open_file{::_wfopen(path.c_str(), L"wbx")};
}

inline bool remove_unless_held(const std::filesystem::path& path) {
    std::error_code error;
    return remove(path, error) || error;
}

inline void copy_owner(std::FILE* /*file*/, const std::filesystem::path& /*model*/) {}

inline bool make_ready_to_rename(open_file& file) {
    return std::fflush(file.get()) == 0 && ::_commit(::_fileno(file.get())) == 0 &&
           std::fclose(file.release()) == 0;
}

#else

/// Locks a file until it is closed or its process dies. False if another holds it, or it has lost
/// its name meanwhile.
inline bool hold(int file, const std::filesystem::path& path) noexcept {
    struct stat opened{};
    struct stat named{};
    return (::flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           ::fstat(file, &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/// A new file. If there is none, `errno` says why: `EEXIST` if the name is taken.
inline open_file create_held(const std::filesystem::path& path) {
    open_file file{std::fopen(path.c_str(), "wbxe")};
    if (file && !hold(::fileno(file.get()), path)) {
        file.reset();
        errno = EEXIST;
    }
    return file;
}

/// True if there was such a file.
inline bool remove_unless_held(const std::filesystem::path& path) {
    const int file = ::open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    if (hold(file, path)) {
        ::unlink(path.c_str());
    }
    ::close(file);
    return true;
}

/// As far as this process may: only root can give a file away, but others can keep its group.
inline void copy_owner(std::FILE* file, const std::filesystem::path& model) {
    if (struct stat old{};
        ::stat(model.c_str(), &old) == 0 && ::fchown(::fileno(file), old.st_uid, old.st_gid) != 0) {
        [[maybe_unused]] const int refused =
            ::fchown(::fileno(file), static_cast<uid_t>(-1), old.st_gid);
    }
}

/// Puts it on the disk, so that a crash cannot leave an empty file in the old one's place. It stays
/// open, and so held.
inline bool make_ready_to_rename(open_file& file) {
    return std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0;
}

#endif

}}} // namespace again::AGAIN_ABI::detail
