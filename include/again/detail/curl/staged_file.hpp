// A download that replaces its target only when it is whole.
#pragma once

#include <again/detail/curl/open_file.hpp>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// A temporary file beside the target, removed unless committed. Its name follows from the
/// target's, so that the next download finds what a killed one left.
class staged_file : pinned {
public:
    /// Throws if the target cannot be written, so that no request is sent in vain.
    explicit staged_file(const std::filesystem::path& target) : target_{through_links(target)} {
        const std::filesystem::file_status existing = status(target_);
        require(target_.has_filename() && (!exists(existing) || is_regular_file(existing)),
                "again: request.download must be a regular file, since it is replaced by renaming");
        for (int slot = 0, unused = 0; unused < slots_searched; ++slot) {
            unused = remove_unless_held(name_of(slot)) ? 0 : unused + 1;
        }
        for (int slot = 0; !file_; ++slot) {
            staged_ = name_of(slot);
            file_ = create_held(staged_);
            if (!file_ && errno != EEXIST) {
                raise<std::filesystem::filesystem_error>("again: cannot write request.download",
                                                         target, last_error());
            }
        }
        take_after_target(std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    }

    ~staged_file() {
#ifdef _WIN32
        file_.reset();
#endif
        if (!committed_) { // Otherwise the name may be another download's by now.
            remove(staged_, error_);
        }
    }

    [[nodiscard]] std::error_code write(std::string_view bytes) noexcept {
        if (!error_ && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
            error_ = last_error();
        }
        size_ += static_cast<std::int64_t>(bytes.size());
        return error_;
    }

    [[nodiscard]] std::int64_t size() const noexcept { return size_; }

    /// Drops the bytes past `size`. The next write or commit reports any failure.
    void cut_to(std::int64_t size) noexcept {
        if (error_ || std::exchange(size_, size) == size) {
            return;
        }
        const bool flushed = std::fflush(file_.get()) == 0;
        if (flushed) {
            resize_file(staged_, static_cast<std::uintmax_t>(size), error_);
        }
        if (!flushed || (!error_ && std::fseek(file_.get(), 0, SEEK_END) != 0)) {
            error_ = last_error();
        }
    }

    [[nodiscard]] std::error_code commit() {
        take_after_target({});
        if (!error_ && !make_ready_to_rename(file_)) {
            error_ = last_error();
        }
        if (!error_) {
            rename(staged_, target_, error_);
        }
        committed_ = !error_;
        return error_;
    }

private:
    /// Downloads to one path at once take a slot each. The search for their remains ends after this
    /// many unused ones in a row, since listing a large folder would be slow.
    static constexpr int slots_searched = 8;

    static std::error_code last_error() noexcept { return {errno, std::generic_category()}; }

    /// Also follows a link whose target does not exist yet. A loop of links throws.
    static std::filesystem::path through_links(const std::filesystem::path& given) {
        std::filesystem::path path = weakly_canonical(absolute(given));
        while (is_symlink(path) && !exists(path)) {
            path = path.parent_path() / read_symlink(path);
        }
        return path;
    }

    [[nodiscard]] std::filesystem::path name_of(int slot) const {
        return target_.parent_path() / (".again-" + std::to_string(hash_value(target_.filename())) +
                                        '-' + std::to_string(slot) + ".part");
    }

    /// A private file stays private, and its owner's. The server's bytes never get set-ID bits.
    void take_after_target(std::filesystem::perms added) {
        std::error_code missing;
        if (const auto old = status(target_, missing); !error_ && exists(old)) {
            copy_owner(file_.get(), target_);
            permissions(staged_, (old.permissions() & std::filesystem::perms::all) | added, error_);
        }
    }

    std::filesystem::path target_;
    std::filesystem::path staged_;
    open_file file_;
    std::int64_t size_ = 0;
    std::error_code error_;
    bool committed_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
