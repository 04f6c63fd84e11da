#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

using easy_handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

/// A handle for a loopback URL, which ignores any proxy in the environment.
inline easy_handle handle_for(const std::string& url) {
    easy_handle easy{curl_easy_init(), curl_easy_cleanup};
    curl_easy_setopt(easy.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
    return easy;
}
