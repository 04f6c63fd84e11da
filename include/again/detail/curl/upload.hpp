// A request's body, read from a stream that can be rewound.
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/failure.hpp>

#include <algorithm>
#include <istream>
#include <optional>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Sets the handle up for the request's stream, if it has one, and makes it a GET again afterwards.
class upload : pinned {
public:
    upload(CURL* easy, const curl::request& wanted)
        : easy_{easy}, stream_{wanted.put != nullptr ? wanted.put : wanted.post},
          size_option_{wanted.put != nullptr ? CURLOPT_INFILESIZE_LARGE
                                             : CURLOPT_POSTFIELDSIZE_LARGE} {
        require(wanted.put == nullptr || wanted.post == nullptr,
                "again: set request.put or request.post, not both");
        if (stream_ == nullptr) {
            return;
        }
        std::streambuf* const source = stream_->rdbuf();
        size_ =
            source != nullptr ? curl_off_t{source->pubseekoff(0, std::ios::end, std::ios::in)} : -1;
        require(size_ >= 0 && seek(0),
                "again: the stream in request.put or request.post must be open and seekable");
        curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, nullptr);
        curl_easy_setopt(easy_, CURLOPT_UPLOAD, wanted.put != nullptr ? 1L : 0L);
        if (wanted.post != nullptr) {
            curl_easy_setopt(easy_, CURLOPT_POST, 1L);
        }
        curl_easy_setopt(easy_, size_option_, size_);
    }

    ~upload() {
        if (stream_ != nullptr) {
            curl_easy_setopt(easy_, size_option_, curl_off_t{-1});
            curl_easy_setopt(easy_, CURLOPT_HTTPGET, 1L);
        }
    }

    /// True if no send has read it to its end.
    [[nodiscard]] bool unsent() const noexcept { return size_ > 0 && !read_whole_; }

    bool seek(curl_off_t offset) {
        unread_ = size_ - offset;
        return stream_ != nullptr &&
               stream_->rdbuf()->pubseekpos(offset, std::ios::in) == std::streampos{offset};
    }

    /// `size` is the room in the buffer, and becomes what was put there.
    std::optional<failure> read(char* buffer, std::size_t& size) {
        if (stream_ == nullptr) { // A user's own callback could not be rewound.
            return failure{CURLE_READ_ERROR,
                           "give the body as CURLOPT_POSTFIELDS, request.put or request.post"};
        }
        const auto wanted =
            static_cast<std::streamsize>(std::min(static_cast<curl_off_t>(size), unread_));
        const std::streamsize got = stream_->rdbuf()->sgetn(buffer, wanted);
        size = static_cast<std::size_t>(got);
        unread_ -= got;
        read_whole_ = read_whole_ || unread_ == 0;
        return got == wanted
                   ? std::nullopt
                   : std::optional{failure{CURLE_READ_ERROR, "the upload's stream ended early"}};
    }

private:
    CURL* easy_;
    std::istream* stream_;
    CURLoption size_option_;
    curl_off_t size_ = 0;
    curl_off_t unread_ = 0;
    bool read_whole_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
