// Asks an OpenAI-compatible API for a completion, falling back through a list of models.
// Build: c++ -std=c++20 -Iinclude chat_completion.cpp -o chat_completion -lcurl -lfmt
// Usage: OPENAI_API_KEY=... chat_completion URL PROMPT MODEL...
// where URL is the whole endpoint, usually ending in /v1/chat/completions.
#include <again/curl.hpp>
#include <again/fallback.hpp>
#include <again/fmt.hpp>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <iostream>
#include <random>

using namespace std::chrono_literals;
using again::curl::response;
using nlohmann::json;

namespace {

using header_list = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// A key pasted from a file often ends in a line break, which must not reach a header.
std::string api_key() {
    const char* const set = std::getenv("OPENAI_API_KEY"); // NOLINT(concurrency-mt-unsafe)
    std::string key = set != nullptr ? set : "";
    key.erase(key.find_last_not_of(" \t\r\n") + 1);
    if (key.empty() || key.find_first_of("\r\n") != std::string::npos) {
        throw std::invalid_argument{"set OPENAI_API_KEY to one line"};
    }
    return key;
}

header_list headers_for_one_call(const std::string& key) {
    std::random_device entropy;
    const std::string unique =
        fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
    curl_slist* list = curl_slist_append(nullptr, "Content-Type: application/json");
    list = curl_slist_append(list, ("Authorization: Bearer " + key).c_str());
    return {curl_slist_append(list, ("Idempotency-Key: " + unique).c_str()), curl_slist_free_all};
}

std::optional<std::string> text_at(const response& answer, const char* path) {
    const json body = json::parse(answer.body, nullptr, false);
    const json::json_pointer where{path};
    return body.contains(where) && body[where].is_string()
               ? std::optional{body[where].get<std::string>()}
               : std::nullopt;
}

// A spent quota comes as a 429 too, but no wait will mend it. Another model may have its own.
again::verdict spent_quota(const response& answer) {
    const bool spent = answer.status == 429 && answer.verdict.is_retry() &&
                       (text_at(answer, "/error/code") == "insufficient_quota" ||
                        text_at(answer, "/error/type") == "insufficient_quota");
    return spent ? again::verdict::unavailable() : again::verdict::success();
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 4) {
        throw std::invalid_argument{"usage: chat_completion URL PROMPT MODEL..."};
    }
    const std::string key = api_key();
    const std::vector<std::string> models{argv + 3, argv + argc};
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(),
                                                                   curl_easy_cleanup};
    again::curl::client http{easy.get()};
    curl_easy_setopt(easy.get(), CURLOPT_URL, argv[1]);

    std::vector<again::stage<response>> stages;
    for (const std::string& model : models) {
        const json body{{"model", model},
                        {"messages", json::array({{{"role", "user"}, {"content", argv[2]}}})}};
        // Each model's call has its own idempotency key, the same on all of its attempts.
        auto send = [&, text = body.dump(),
                     headers = headers_for_one_call(key)](const again::attempt& attempt) {
            curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
            curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, text.c_str());
            // A repeated completion costs tokens but changes nothing, so we declare it safe.
            return http.send({.replay = again::http::replay::safe}, attempt);
        };
        stages.emplace_back(std::move(send), again::full_jitter{500ms, 8s},
                            spent_quota | again::curl::classify,
                            again::options{.max_attempts = 3,
                                           .attempt_timeout = 2min,
                                           .max_hint = 30s,
                                           .observer = again::logger{model}});
    }

    const auto result = again::fallback(stages, {.time_limit = 5min});
    const response& answer = result.last();
    if (const auto content = text_at(answer, "/choices/0/message/content");
        result.ok() && content) {
        std::cerr << "answered by " << models[result.stage()] << '\n';
        std::cout << *content << '\n';
        return 0;
    }
    fmt::print(stderr, "no completion ({}): HTTP {} {:?}\n", result.reason(), answer.status,
               text_at(answer, "/error/message").value_or(answer.error));
    return 1;
} catch (const std::exception& error) {
    std::cerr << "chat_completion: " << error.what() << '\n';
    return 2;
}
