// Downloads a file from nginx through a proxy that cuts its connections, with each of several
// tools.
// Usage: downloads PATH_OF_HTTP_FETCH [PART OF A TOOL'S NAME]
#include "support/easy_handle.hpp"
#include "support/nginx.hpp"

#include <again/curl.hpp>

#include <fmt/format.h>

#include <fcntl.h>

#include <atomic>
#include <random>

using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

struct trial {
    const char* name;
    std::int64_t size;
    int cuts;
    bool changes; ///< half way
};

/// Passes on one request a connection, and cuts its answer after an equal share of the file.
class cutting_proxy {
public:
    cutting_proxy(int upstream, const trial& plan, std::function<void()> at_half) {
        ::listen(socket_.fd, 16);
        thread_ = std::thread{[=, this, at_half = std::move(at_half)] {
            for (int count = 0, client = 0; (client = ::accept(socket_.fd, nullptr, nullptr)) >= 0;
                 ++count) {
                if (count == plan.cuts / 2) {
                    at_half();
                }
                relay(client, upstream,
                      count < plan.cuts ? plan.size / (plan.cuts + 1) : 2 * plan.size);
                ::close(client);
            }
        }};
    }
    cutting_proxy(const cutting_proxy&) = delete;
    cutting_proxy& operator=(const cutting_proxy&) = delete;
    ~cutting_proxy() {
        ::shutdown(socket_.fd, SHUT_RDWR);
        thread_.join();
    }

    [[nodiscard]] std::string url() const { return socket_.url(); }
    [[nodiscard]] std::int64_t sent() const { return sent_; }

private:
    void relay(int client, int upstream, std::int64_t most) {
        const int server = ::socket(AF_INET, SOCK_STREAM, 0);
        const sockaddr_in address = loopback_address(upstream);
        std::array<int, 2> pipe{};
        std::array<char, 4096> request{};
        const ssize_t size = ::read(client, request.data(), request.size());
        if (size > 0 && ::pipe(pipe.data()) == 0 &&
            ::connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
            ::write(server, request.data(), static_cast<std::size_t>(size)) == size) {
            ::fcntl(pipe[0], F_SETPIPE_SZ, 1 << 20);
            for (ssize_t held = 0, moved = 1; most > 0 && moved > 0; most -= moved, held -= moved) {
                held = held > 0 ? held
                                : ::splice(server, nullptr, pipe[1], nullptr,
                                           static_cast<std::size_t>(most), 0);
                moved = held > 0 ? ::splice(pipe[0], nullptr, client, nullptr,
                                            static_cast<std::size_t>(held), 0)
                                 : 0;
                sent_ += std::max(moved, ssize_t{0});
            }
            ::close(pipe[0]);
            ::close(pipe[1]);
        }
        ::close(server);
    }

    bound_socket socket_;
    std::atomic<std::int64_t> sent_ = 0;
    std::thread thread_;
};

void write_noise(const fs::path& path, std::int64_t size, unsigned seed) {
    std::mt19937_64 random{seed};
    std::ofstream file{path, std::ios::binary};
    for (std::vector<std::uint64_t> block(125'000); size > 0; size -= 1'000'000) {
        std::ranges::generate(block, std::ref(random));
        file.write(reinterpret_cast<const char*>(block.data()), 1'000'000);
    }
    file.close();
    last_write_time(path, fs::file_time_type::clock::now() - 1h * seed);
}

int shell(const std::string& command) { return child::running({"sh", "-c", command}).wait(); }

const char* left_on_disk(const fs::path& got, const fs::path& served) {
    if (!exists(got)) {
        return "nothing";
    }
    if (file_size(got) != file_size(served)) {
        return "a part";
    }
    return shell(fmt::format("cmp -s '{}' '{}'", got.string(), served.string())) == 0
               ? "the file"
               : "WRONG BYTES";
}

void measure(const trial& plan, const std::vector<std::pair<std::string, std::string>>& tools,
             std::string_view only) {
    const nginx server{1000, 100, false, "keepalive_timeout 0;"};
    const fs::path& root = server.folder();
    write_noise(root / "old", plan.size, 2);
    write_noise(root / "new", plan.changes ? plan.size : 0, 1);
    const auto serve = [&](const char* version) {
        remove(root / "file");
        create_hard_link(root / version, root / "file");
    };
    for (const auto& [name, command] : tools) {
        if (name.find(only) == std::string::npos) {
            continue;
        }
        serve("old");
        const scratch_folder folder;
        ::sync();
        const cutting_proxy proxy{server.port(), plan,
                                  [&] { serve(plan.changes ? "new" : "old"); }};
        const auto start = std::chrono::steady_clock::now();
        const auto seconds = [&] {
            return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
        };
        const int status = shell(fmt::format(
            "cd '{}' && URL={}file no_proxy=127.0.0.1 timeout 300 time -qf %M -o peak sh -c '{}' 2>/dev/null",
            folder.path.string(), proxy.url(), command));
        const double ended = seconds();
        ::sync();
        const double flushed = seconds();
        fmt::print("| {} | {} | {} | {} | {:.2f} | {:.2f} | {:.3f} | {:.1f} |\n", plan.name, name,
                   status, left_on_disk(folder.path / "got", root / "file"), ended, flushed,
                   static_cast<double>(proxy.sent()) / static_cast<double>(plan.size),
                   std::strtod(contents(folder.path / "peak").c_str(), nullptr) * 1024 / 1e6);
        std::fflush(stdout);
    }
}

/// http_fetch's download, with no backoff.
int fetch_at_once(const char* url) {
    const easy_handle easy = handle_for(url);
    curl_easy_setopt(easy.get(), CURLOPT_BUFFERSIZE, 512L << 10);
    return again::curl::client{easy.get()}.perform({.download = "got"}, again::fixed{0s}).ok() ? 0
                                                                                               : 1;
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 2 || std::string_view{argv[1]}.starts_with("http:")) {
        return argc < 2 ? 2 : fetch_at_once(argv[1]);
    }
    std::signal(SIGPIPE, SIG_IGN);
    const std::vector<std::pair<std::string, std::string>> tools{
        {"http_fetch", fs::absolute(argv[1]).string() + " -o got $URL"},
        {"again, tuned: no backoff", fs::absolute(argv[0]).string() + " $URL"},
        {"curl --retry 100 -C -", "curl -s --retry 100 -C - -o got $URL"},
        {"curl, with --retry-all-errors --retry-delay 1",
         "curl -s --retry 100 --retry-all-errors --retry-delay 1 -C - -o got $URL"},
        {"curl, tuned: a shell loop", "until curl -s -C - -o got $URL; do :; done"},
        {"wget", "wget -q -O got $URL"},
        {"wget, tuned: --tries=0 --waitretry=0", "wget -q --tries=0 --waitretry=0 -O got $URL"}};
    fmt::print(
        "| Trial | Tool | Exit | Left on disk | Seconds | Until flushed | Times the size sent | Peak MB |\n");
    for (const trial& plan : {trial{"1 GB, cut 50 times", 1'000'000'000, 50, false},
                              trial{"100 MB, cut 10 times, changes", 100'000'000, 10, true}}) {
        measure(plan, tools, argc > 2 ? argv[2] : "");
    }
}
