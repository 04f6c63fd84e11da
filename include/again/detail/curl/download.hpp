// A download across its attempts: which bytes are kept, and what may be added to them.
//
// If-Range only saves a round trip. Nothing rests on the server's obeying it, or Range.
#pragma once

#include <again/detail/curl/file_version.hpp>
#include <again/detail/curl/staged_file.hpp>
#include <again/detail/curl/wholeness.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class download : pinned {
public:
    explicit download(const std::filesystem::path& target) : target_{target}, file_{target} {}

    [[nodiscard]] const std::filesystem::path& target() const noexcept { return target_; }
    [[nodiscard]] std::int64_t size() const noexcept { return file_.size(); }
    [[nodiscard]] std::optional<std::int64_t> total() const noexcept { return total_; }

    /// Begins an attempt. Returns its `CURLOPT_RANGE`, if it resumes. If-Range rides on that, since
    /// libcurl cannot add a header without replacing those of the handle's owner.
    std::string ask() {
        now_ = {.asked_from = kept_ ? size() : 0};
        return now_.asked_from == 0 ? ""
                                    : std::to_string(size()) + "-\r\nIf-Range: " + kept_->validator;
    }

    /// A piece of a 2xx body. `asked` is as for a `file_version`.
    std::optional<failure> take(CURL* easy, std::string_view asked, const curl::response& answer,
                                std::string_view bytes) {
        if (!std::exchange(now_.begun, true)) {
            begin(file_version::of(easy, asked, answer), answer);
        }
        if (now_.end && std::cmp_greater(bytes.size(), *now_.end - size())) {
            reject();
        }
        return now_.rejected ? misfit : check(file_.write(bytes));
    }

    /// libcurl is content with a 2xx body. Replaces the target if the file is now whole.
    std::optional<failure> complete(CURL* easy, curl::response& answer) {
        if (!now_.begun) {
            begin(std::nullopt, answer);
        }
        if (size() != now_.end.value_or(size()) || size() == now_.rest) {
            reject();
        }
        if (now_.rejected) {
            return misfit;
        }
        if (now_.part && size() < total_) {
            return failure{CURLE_PARTIAL_FILE, "the server sent only some of the rest of the file"};
        }
        if (const auto unfit = now_.part ? std::nullopt : unfit_for_file(easy, answer)) {
            return unfit;
        }
        if (now_.part) {
            describe_whole(answer);
        }
        return check(file_.commit());
    }

    /// Ends an attempt, whose verdict it amends. `lasts` if the next attempt is known to come here.
    verdict judge(curl::response& answer, bool lasts) {
        const bool undecodable = answer.status == 206 && answer.code == CURLE_BAD_CONTENT_ENCODING;
        if (now_.asked_from > 0 && (answer.status == 416 || undecodable)) {
            reject();
            return verdict::retry();
        }
        if (!kept_ && now_.begun && !now_.rejected && answer.verdict.is_retry()) {
            answer.error +=
                "; the download starts over, for want of a strong validator or of ranges";
        }
        if (!kept_ || !now_.begun || size() <= furthest_) {
            return answer.verdict;
        }
        furthest_ = size();
        // Bytes that came after others were thrown away have yet to show that they can be kept.
        const bool further = now_.part || (lasts && setbacks_ == 0);
        return further && answer.verdict.is_retry() ? answer.verdict.with_progress()
                                                    : answer.verdict;
    }

private:
    static constexpr failure misfit{
        CURLE_PARTIAL_FILE, "the response does not continue the download, which must start over"};
    /// A file may change during a download. After this many fresh starts only beating them all is
    /// progress, so that a download that keeps starting over ends.
    static constexpr int forgiven_setbacks = 2;
    /// One may be a change in the file. After this many, the server is taken to get ranges wrong.
    static constexpr int most_rejections = 2;

    struct attempt_state {
        std::int64_t asked_from = 0;
        std::optional<std::int64_t>
            end{};         ///< where the file must end after it, if we know better than libcurl
        bool part = false; ///< it continues the kept bytes
        /// In any other answer to a range, the length of what was asked for. Such an answer may be
        /// that and not the file, from a server that fails to say so.
        std::optional<std::int64_t> rest{};
        bool begun = false;
        bool rejected = false;
    };

    void begin(std::optional<file_version> version, const curl::response& answer) {
        const std::optional<std::int64_t> length = stated_length(answer);
        const bool partial = answer.status == 206 || answer.header("content-range");
        if (now_.asked_from > 0 && partial) {
            const auto part = content_range::parse(sole_header(answer, "content-range"));
            if (!part || version != kept_ || part->begin > size() ||
                total_.value_or(part->total) != part->total ||
                length.value_or(part->end - part->begin) != part->end - part->begin) {
                reject();
                return;
            }
            now_.part = true;
            now_.end = part->end;
            total_ = part->total;
            file_.cut_to(part->begin);
            return;
        }
        if (now_.asked_from > 0 && !total_ && version == kept_) {
            reject(); // With no size to go by, this may be the file or only the rest of it.
            return;
        }
        if (now_.asked_from > 0 && total_) {
            now_.rest = *total_ - now_.asked_from;
        }
        start_over();
        if (version && length && !partial && length != now_.rest) {
            measured_ = {*version, *length};
        } else if (version && !length && version == measured_.first) {
            now_.end = measured_.second;
        }
        total_ = length ? length : now_.end;
        const bool is_whole_file = answer.status == 200 && !partial &&
                                   (now_.asked_from == 0 || (length && length != now_.rest));
        if (is_whole_file && rejections_ < most_rejections &&
            !same_letters(answer.header("accept-ranges").value_or(""), "none")) {
            kept_ = std::move(version);
        }
        if (answer.header("content-encoding") && !kept_) {
            total_.reset(); // It may not be the length of what is written.
        }
    }

    void describe_whole(curl::response& answer) const {
        answer.status = 200;
        std::erase_if(answer.headers, [](const auto& header) {
            return same_letters(header.first, "content-range") ||
                   same_letters(header.first, "content-length");
        });
        answer.headers.emplace_back("Content-Length", std::to_string(size()));
    }

    void start_over() {
        if (size() > 0 && ++setbacks_ <= forgiven_setbacks) {
            furthest_ = 0;
        }
        kept_.reset();
        file_.cut_to(0);
    }

    void reject() {
        rejections_ += std::exchange(now_.rejected, true) ? 0 : 1;
        now_.part = false;
        start_over();
    }

    std::optional<failure> check(std::error_code error) {
        if (!error) {
            return std::nullopt;
        }
        error_ = "cannot write request.download: " + error.message();
        return failure{CURLE_WRITE_ERROR, error_};
    }

    std::filesystem::path target_;
    staged_file file_;
    std::optional<file_version> kept_; // of the bytes in the file, if more may be added
    std::optional<std::int64_t> total_;
    std::pair<file_version, std::int64_t> measured_; // the latest that came with a length
    std::int64_t furthest_ = 0;
    int setbacks_ = 0;
    int rejections_ = 0;
    attempt_state now_;
    std::string error_;
};

}}} // namespace again::AGAIN_ABI::detail
