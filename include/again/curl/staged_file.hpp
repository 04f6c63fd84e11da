// A download that replaces its target only when it is whole.
#pragma once

#include <again/core/random.hpp>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace again::inline AGAIN_ABI::detail {

/// A temporary file beside the target, removed unless committed.
class staged_file {
public:
    /// Throws if the target cannot be written, so that no request is sent in vain.
    explicit staged_file(const std::filesystem::path& target)
        : target_{std::filesystem::weakly_canonical(target)} {
        const std::filesystem::file_status existing = std::filesystem::status(target_);
        require(!exists(existing) || is_regular_file(existing),
                "again: request.download must be a regular file, since it is replaced by renaming");
        const nanoseconds unique = random_source{}.between({}, nanoseconds::max());
        staged_ = target_.parent_path() / (".again-" + std::to_string(unique.count()) + ".part");
        file_ = std::fopen(staged_.string().c_str(), "wbx");
        if (file_ == nullptr) {
            raise<std::filesystem::filesystem_error>("again: cannot write request.download", target,
                                                     last_error());
        }
        if (exists(existing)) { // A private file stays private.
            permissions(staged_, existing.permissions(), error_);
        }
    }

    staged_file(const staged_file&) = delete;
    staged_file& operator=(const staged_file&) = delete;

    ~staged_file() {
        if (file_ != nullptr) {
            std::fclose(file_);
        }
        remove(staged_, error_);
    }

    [[nodiscard]] std::error_code write(std::string_view bytes) noexcept {
        if (!error_ && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) {
            error_ = last_error();
        }
        return error_;
    }

    [[nodiscard]] std::error_code commit() noexcept {
        if (std::fclose(std::exchange(file_, nullptr)) != 0) {
            return last_error();
        }
        if (!error_) {
            rename(staged_, target_, error_);
        }
        return error_;
    }

private:
    static std::error_code last_error() noexcept { return {errno, std::generic_category()}; }

    std::filesystem::path target_;
    std::filesystem::path staged_;
    std::FILE* file_ = nullptr;
    std::error_code error_;
};

} // namespace again::inline AGAIN_ABI::detail
