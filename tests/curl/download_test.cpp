// A download replaces a file with a whole one, or leaves it alone.
#include "curl/fixture.hpp"

#include <sys/stat.h>

namespace fs = std::filesystem;

namespace {

long files_in(const scratch_folder& folder) {
    return std::distance(fs::directory_iterator{folder.path}, {});
}

struct old_file {
    old_file() { std::ofstream{path} << "old"; }

    scratch_folder folder;
    fs::path path = folder.path / "data";
};

} // namespace

TEST_CASE("only a complete 2xx replaces a file") {
    const scratch_folder folder;
    const fs::path target = folder.path / "data";
    std::ofstream{target} << "old";
    fs::permissions(target, fs::perms::owner_all);
    fs::create_symlink(target, folder.path / "link");
    const std::string payload = numbered_bytes(200'000);
    exchange test{{cut_short(reply(200, payload)), reply(404, payload), reply(503, "page"),
                   reply(200, payload)}};

    const auto failed = test.call({.download = target});
    CHECK(failed.last().status == 404);
    CHECK(failed.last().body.size() == 65'536);
    CHECK(contents(target) == "old");

    const auto fetched = test.call({.download = folder.path / "link", .max_body = 10});
    CHECK(fetched.ok());
    CHECK(fetched.last().body.empty());
    CHECK((contents(target) == payload));
    CHECK(fs::status(target).permissions() == fs::perms::owner_all);
    CHECK(files_in(folder) == 2);
}

TEST_CASE("a download that cannot be written is refused before anything is sent") {
    const scratch_folder folder;
    exchange test{{reply(200)}};
    CHECK_THROWS_WITH(test.call({.download = folder.path / "missing" / "data"}),
                      mentions("No such file"));
    CHECK_THROWS_WITH(test.call({.download = folder.path}), mentions("regular file"));
    CHECK(test.received() == 0);
}

TEST_CASE_METHOD(old_file, "a link to a missing file is kept, and a loop of links is refused") {
    exchange test{{reply(200, "new")}};
    fs::create_symlink("newest", folder.path / "latest");
    fs::create_symlink("v9.tar", folder.path / "newest");
    CHECK(test.call({.download = folder.path / "latest"}).ok());
    CHECK(fs::is_symlink(folder.path / "latest"));
    CHECK(contents(folder.path / "v9.tar") == "new");

    fs::create_symlink("loop", folder.path / "loop");
    CHECK_THROWS_AS(test.call({.download = folder.path / "loop"}), fs::filesystem_error);
    CHECK(test.received() == 1);
}

TEST_CASE_METHOD(old_file, "the owner and plain modes are kept, and set-ID bits are not") {
    const uid_t owner = ::geteuid() == 0 ? 1500 : ::geteuid();
    REQUIRE(::chown(path.c_str(), owner, static_cast<gid_t>(-1)) == 0);
    REQUIRE(::chmod(path.c_str(), 06550) == 0);
    exchange test{{reply(200, "new")}};
    CHECK(test.call({.download = path}).ok());
    struct stat now{};
    REQUIRE(::stat(path.c_str(), &now) == 0);
    CHECK(now.st_uid == owner);
    CHECK((now.st_mode & 07777U) == 0550);
}

TEST_CASE_METHOD(old_file,
                 "the next download removes what killed ones left, but not a live one's") {
    const bound_socket silent;
    ::listen(silent.fd, 8);
    std::vector<child> others;
    while (others.size() < 3) {
        others.emplace_back([&] {
            const easy_handle easy = handle_for(silent.url());
            return again::curl::client{easy.get()}
                .perform({.download = path}, again::fixed{0s})
                .attempts();
        });
        eventually([&] { return std::cmp_equal(files_in(folder), others.size() + 1); });
    }
    others[0].kill();
    others[2].kill();
    exchange test{{reply(200, "new")}};
    CHECK(test.call({.download = path}).ok());
    CHECK(files_in(folder) == 2);
    others[1].kill();
    CHECK(test.call({.download = path}).ok());
    CHECK(files_in(folder) == 1);
    CHECK(contents(path) == "new");
}

TEST_CASE_METHOD(old_file, "what is not the whole file leaves the old one alone") {
    const play chunked{"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nnew\r\n0\r\n\r\n"};
    const play tail = reply(206, "w", "Content-Range: bytes 2-2/3\r\n");
    struct row {
        play answer;
        std::function<void(exchange&)> prepare = [](exchange&) {};
    };
    const std::vector<row> rows{
        {tail},
        {tail, [](exchange& test) { test.set(CURLOPT_RANGE, "2-"); }},
        {tail, [](exchange& test) { test.set(CURLOPT_RESUME_FROM, 2L); }},
        {reply(200, "w", "Content-Range: bytes 2-2/3\r\n"),
         [](exchange& test) { test.set(CURLOPT_RESUME_FROM, 2L); }},
        {reply(200, "new"), [](exchange& test) { test.set(CURLOPT_RESUME_FROM, 3L); }},
        {reply(206, "ne", "Content-Range: bytes 0-1/3\r\n")},
        {reply(206, "new")},
        {reply(202, "not ready")},
        {reply(204)},
        {reply(205)},
        {reply(200), [](exchange& test) { test.set(CURLOPT_NOBODY, 1L); }},
        {chunked,
         [](exchange& test) { test.set(CURLOPT_NOBODY, 1L).set(CURLOPT_CUSTOMREQUEST, "GET"); }},
        {cut_short(reply(200, "new")),
         [](exchange& test) { test.set(CURLOPT_IGNORE_CONTENT_LENGTH, 1L); }},
        {reply(200, "new", "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n"),
         [](exchange& test) {
             test.set(CURLOPT_TIMECONDITION, CURL_TIMECOND_IFMODSINCE)
                 .set(CURLOPT_TIMEVALUE, 1'700'000'000L);
         }},
        {{"HTTP/1.1 200 OK\r\nETag: \"v7\"\r\n", play::then::close}},
        {{"HTTP/1.1 200 OK\r\n\r\nne", play::then::close}},
        {{"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\n\r\nne", play::then::close}},
        {cut_short(reply(200, "new", "Transfer-Encoding: identity\r\n"))},
    };
    for (const row& each : rows) {
        INFO("row " << &each - rows.data());
        exchange test{{each.answer}};
        each.prepare(test);
        CHECK_FALSE(test.call({.download = path}).ok());
        CHECK(contents(path) == "old");
        CHECK(files_in(folder) == 1);
    }
}

TEST_CASE_METHOD(old_file, "whatever the server says is whole replaces it, even if empty") {
    const std::string chunked = "HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n";
    const std::vector<std::pair<play, std::string>> rows{
        {reply(206, "all", "Content-Range: bytes 0-2/3\r\n"), "all"},
        {reply(200), ""},
        {{chunked + "3\r\nnew\r\n0\r\n\r\n"}, "new"},
        {{chunked + "0\r\n\r\n"}, ""}};
    for (const auto& [answer, body] : rows) {
        CHECK(exchange{{answer}}.call({.download = path}).ok());
        CHECK(contents(path) == body);
    }
}

TEST_CASE("a body with no marked end does not even create a file") {
    const scratch_folder folder;
    exchange unmarked{{{"HTTP/1.0 200 OK\r\n\r\nfirst", play::then::close}}};
    CHECK_THAT(unmarked.call({.download = folder.path / "new"}).last().error,
               mentions("marked no end"));
    CHECK(files_in(folder) == 0);
}
