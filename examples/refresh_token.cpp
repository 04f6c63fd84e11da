// Refreshes an expired token once per call, while server errors get ordinary backoff.
// Build: c++ -std=c++20 -Iinclude refresh_token.cpp -o refresh_token
#include <again/retry.hpp>

#include <iostream>
#include <string>

using namespace std::chrono_literals;

namespace {

// Stands in for an API. It has one hiccup, and accepts only a fresh token from a live account.
struct service {
    int get(const std::string& token) {
        if (++requests == 2) {
            return 503;
        }
        return token == "fresh" && !revoked ? 200 : 401;
    }

    bool revoked = false;
    int requests = 0;
};

again::verdict unauthorized(int status) {
    return status == 401 ? again::verdict::retry_now() : again::verdict::success();
}

again::verdict by_status(int status) {
    if (status >= 500) {
        return again::verdict::retry();
    }
    return status < 400 ? again::verdict::success() : again::verdict::fail();
}

void call(const char* label, service api) {
    std::string token = "stale";
    int refreshes = 0;
    const auto request = [&](const again::attempt& attempt) {
        if (attempt.previous == again::verdict::retry_now()) {
            token = "fresh";
            ++refreshes;
        }
        return api.get(token);
    };
    // A second 401 is permanent: the new token did not help, and another will not either.
    const int status = again::retry(request, again::full_jitter{50ms, 2s},
                                    again::at_most(1, unauthorized) | by_status);
    std::cout << label << ": " << status << " after " << refreshes << " refresh\n";
}

} // namespace

int main() {
    call("expired", {});
    call("revoked", {.revoked = true});
}
