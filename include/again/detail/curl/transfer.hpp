// One attempt's callbacks on an easy handle: the request out, the response in.
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/bounds.hpp>
#include <again/detail/curl/delivery.hpp>
#include <again/detail/curl/download.hpp>
#include <again/detail/curl/head.hpp>
#include <again/detail/curl/stream.hpp>
#include <again/detail/curl/upload.hpp>
#include <again/detail/curl/wholeness.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Sets its callbacks on the handle, and puts libcurl's defaults back when destroyed.
class transfer : pinned {
public:
    /// `file` is null unless the request is a download.
    transfer(CURL* easy, const curl::request& wanted, const attempt_bounds& bounds, download* file)
        : easy_{easy}, request_{wanted}, bounds_{bounds}, upload_{easy, wanted},
          delivery_{wanted.replay}, file_{file} {
        if (const std::string range = file_ != nullptr ? file_->ask() : ""; !range.empty()) {
            resumes_ = curl_easy_setopt(easy_, CURLOPT_RANGE, range.c_str()) == CURLE_OK;
        }
        curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &on_write);
        curl_easy_setopt(easy_, CURLOPT_HEADERFUNCTION, &on_header);
        curl_easy_setopt(easy_, CURLOPT_READFUNCTION, &on_read);
        curl_easy_setopt(easy_, CURLOPT_SEEKFUNCTION, &on_seek);
        curl_easy_setopt(easy_, CURLOPT_PREREQFUNCTION, &on_send);
        for (const CURLoption data : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_READDATA,
                                      CURLOPT_SEEKDATA, CURLOPT_PREREQDATA}) {
            curl_easy_setopt(easy_, data, this);
        }
        curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, details_.data());
        // Otherwise headers or chunk sizes would be taken for part of the body.
        curl_easy_setopt(easy_, CURLOPT_HEADER, 0L);
        curl_easy_setopt(easy_, CURLOPT_HTTP_TRANSFER_DECODING, 1L);
    }

    ~transfer() {
        for (const CURLoption ours :
             {CURLOPT_ERRORBUFFER, CURLOPT_WRITEFUNCTION, CURLOPT_HEADERFUNCTION,
              CURLOPT_HEADERDATA, CURLOPT_READFUNCTION, CURLOPT_SEEKFUNCTION,
              CURLOPT_PREREQFUNCTION}) {
            curl_easy_setopt(easy_, ours, nullptr);
        }
        curl_easy_setopt(easy_, CURLOPT_WRITEDATA, stdout);
        curl_easy_setopt(easy_, CURLOPT_READDATA, stdin);
        if (resumes_) {
            curl_easy_setopt(easy_, CURLOPT_RANGE, nullptr);
        }
    }

    [[nodiscard]] bool user_threw() const noexcept { return thrown_ != nullptr; }

    curl::response finish(CURLcode code) && {
        if (thrown_) {
            std::rethrow_exception(thrown_);
        }
        if (answer_.status / 100 == 2 && number_info(easy_, CURLINFO_CONDITION_UNMET) != 0) {
            answer_.status = 304; // libcurl has dropped the body, as the server should have.
        }
        if (code != CURLE_OK && code != CURLE_URL_MALFORMAT && left_http(easy_)) {
            fail(not_http);
        } else if (code == CURLE_OPERATION_TIMEDOUT) { // Ours leave no details, or older ones.
            fail({code, curl_easy_strerror(code)});
        } else if (code != CURLE_OK) {
            fail({code, explain(code, details_.data())});
        } else if (!head_.whole() && number_info(easy_, CURLINFO_REQUEST_SIZE) == 0) {
            fail({CURLE_BAD_FUNCTION_ARGUMENT, "nothing was sent: CURLOPT_CONNECT_ONLY is set"});
        } else if (!head_.whole()) {
            fail({CURLE_PARTIAL_FILE, "the response ended inside its headers"});
        } else if (answer_.status / 100 == 2 && upload_.unsent()) {
            fail({CURLE_UPLOAD_FAILED,
                  "the server said success without having been sent the upload"});
        } else if (answer_.status / 100 == 2 && is_shorter_than_stated(easy_, answer_)) {
            fail({CURLE_PARTIAL_FILE, "the body is shorter than its Content-Length"});
        } else if (goes_to_file()) {
            check(file_->complete(easy_, answer_));
        }
        answer_.verdict = stream_.judge(delivery_.judge(easy_, answer_, request_.rules));
        return std::move(answer_);
    }

private:
    static constexpr failure not_http{CURLE_UNSUPPORTED_PROTOCOL, "the URL is not HTTP"};
    /// Bytes kept of an error page during a download or a stream, which must run in constant
    /// memory.
    static constexpr std::size_t longest_error_page = std::size_t{64} << 10;

    /// The first cause stands, since libcurl reports only that a callback gave up.
    bool fail(failure why) {
        if (answer_.code == CURLE_OK) {
            answer_.code = why.code;
            answer_.error = why.cause;
        }
        return false;
    }

    bool check(const std::optional<failure>& why) { return !why || fail(*why); }

    /// Runs a callback's work, keeping exceptions out of libcurl. False if it failed or threw.
    template <class Work>
    static bool attempt_in(void* self, const Work& work) {
        bool done = false;
        notify([&] { done = work(*static_cast<transfer*>(self)); });
        return done;
    }

    /// Runs a user's function, whose exception `finish` rethrows once libcurl has returned.
    template <class Work>
    bool call_user(const Work& work) {
#ifdef __cpp_exceptions
        try {
            return work();
        } catch (...) {
            thrown_ = std::current_exception();
            if (!thrown_) { // The thread is being cancelled.
                throw;
            }
            return false;
        }
#else
        return work();
#endif
    }

    static int on_send(void* self, char* /*remote*/, char* /*local*/, int /*remote_port*/,
                       int /*local_port*/) {
        return attempt_in(self, [](transfer& it) { return it.begin_send(); })
                   ? CURL_PREREQFUNC_OK
                   : CURL_PREREQFUNC_ABORT;
    }

    bool begin_send() {
        if (left_http(easy_)) {
            return fail(not_http);
        }
        if (file_ != nullptr && is_bodiless(easy_, 0)) {
            return fail(
                {CURLE_BAD_FUNCTION_ARGUMENT, "a HEAD request has no body for request.download"});
        }
        if (body_begun_) {
            return fail({CURLE_WRITE_ERROR, "libcurl would send again after passing on a body"});
        }
        if (file_ != nullptr && !std::exchange(asked_, true) &&
            text_info(easy_, CURLINFO_EFFECTIVE_METHOD) == "GET") {
            got_url_ = text_info(easy_, CURLINFO_EFFECTIVE_URL);
        }
        if (!check(delivery_.objection(easy_, answer_.status))) {
            return false;
        }
        head_.expect();
        answer_.body.clear();
        return true;
    }

    // The response in.

    static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
        const auto read = [&](transfer& it) {
            return it.head_.read({data, size}, number_info(it.easy_, CURLINFO_RESPONSE_CODE)) ||
                   it.fail({CURLE_FILESIZE_EXCEEDED, "the headers are longer than 256 KiB"});
        };
        return attempt_in(self, read) ? size : 0;
    }

    static std::size_t on_write(char* data, std::size_t /*one*/, std::size_t size, void* self) {
        return attempt_in(self, [&](transfer& it) { return it.keep({data, size}); }) ? size : 0;
    }

    [[nodiscard]] bool goes_to_file() const noexcept {
        return file_ != nullptr && answer_.status / 100 == 2;
    }

    bool write(std::string_view bytes) {
        const auto tell = [&] { return request_.on_progress(file_->size(), file_->total()), true; };
        return check(file_->take(easy_, got_url_, answer_, bytes)) &&
               (!request_.on_progress || call_user(tell));
    }

    /// libcurl may have many pieces ready, and the handler may be slow with each.
    bool pass_on(std::string_view bytes) {
        if (const CURLcode ended = bounds_.check(std::chrono::steady_clock::now());
            ended != CURLE_OK) {
            return fail({ended, curl_easy_strerror(ended)});
        }
        return call_user([&] { return stream_.pass_on(bytes); }) ||
               fail({CURLE_WRITE_ERROR, "request.on_data ended the transfer"});
    }

    bool keep(std::string_view bytes) {
        std::string& body = answer_.body;
        if (file_ != nullptr || request_.on_data) {
            if (answer_.status / 100 == 2) {
                body_begun_ = true;
                return file_ != nullptr ? write(bytes) : pass_on(bytes);
            }
            body.append(bytes.substr(0, longest_error_page - body.size()));
            return true;
        }
        const curl_off_t announced =
            body.empty() ? info<curl_off_t>(easy_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) : 0;
        if (std::cmp_greater(announced, request_.max_body) ||
            bytes.size() > request_.max_body - body.size()) {
            return fail({CURLE_FILESIZE_EXCEEDED, "the body is longer than request.max_body"});
        }
        if (announced > 0) {
            body.reserve(static_cast<std::size_t>(announced));
        }
        body.append(bytes);
        return true;
    }

    // The body out.

    static int on_seek(void* self, curl_off_t offset, int /*from_start*/) {
        return attempt_in(self, [&](transfer& it) { return it.upload_.seek(offset); })
                   ? CURL_SEEKFUNC_OK
                   : CURL_SEEKFUNC_FAIL;
    }

    static std::size_t on_read(char* buffer, std::size_t size, std::size_t count, void* self) {
        size *= count;
        return attempt_in(self,
                          [&](transfer& it) { return it.check(it.upload_.read(buffer, size)); })
                   ? size
                   : CURL_READFUNC_ABORT;
    }

    CURL* easy_;
    const curl::request& request_;
    const attempt_bounds& bounds_;
    upload upload_;
    delivery delivery_;
    download* file_;
    std::string got_url_; // of a download's first request, if that was a GET
    bool asked_ = false;
    bool resumes_ = false;
    bool body_begun_ = false; // in the file or the stream
    stream stream_{request_.on_data};
    std::exception_ptr thrown_;
    curl::response answer_;
    head_reader head_{answer_};
    std::array<char, CURL_ERROR_SIZE> details_{};
};

}}} // namespace again::AGAIN_ABI::detail
