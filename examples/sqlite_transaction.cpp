// Retries a whole SQLite transaction while another connection holds the database's lock.
// Build: c++ -std=c++20 -Iinclude sqlite_transaction.cpp -o sqlite_transaction -lsqlite3 -pthread
#include <again/retry.hpp>

#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <thread>

using namespace std::chrono_literals;

namespace {

using database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;

struct sqlite_error : std::runtime_error {
    explicit sqlite_error(sqlite3* db)
        : std::runtime_error{sqlite3_errmsg(db)}, code{sqlite3_errcode(db)} {}
    int code;
};

database open_database(const std::string& path) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open(path.c_str(), &handle);
    database db{handle, sqlite3_close};
    if (status != SQLITE_OK) {
        throw sqlite_error{handle};
    }
    return db;
}

void execute(const database& db, const char* sql, sqlite3_callback on_row = nullptr) {
    if (sqlite3_exec(db.get(), sql, on_row, nullptr, nullptr) != SQLITE_OK) {
        throw sqlite_error{db.get()};
    }
}

// The unit of retry is the transaction, not the statement. A failed attempt rolls back, so that it
// holds no lock while it waits and no update is applied twice.
void transfer(const database& db) {
    try {
        execute(db, "BEGIN IMMEDIATE;"
                    "UPDATE account SET balance = balance - 30 WHERE id = 1;"
                    "UPDATE account SET balance = balance + 30 WHERE id = 2;"
                    "COMMIT");
    } catch (const sqlite_error& error) {
        std::cout << error.what() << '\n';
        if (sqlite3_get_autocommit(db.get()) == 0) {
            execute(db, "ROLLBACK");
        }
        throw;
    }
}

} // namespace

int main() {
    const auto path =
        std::filesystem::temp_directory_path() / ("bank-" + std::to_string(::getpid()));
    const database ours = open_database(path);
    execute(ours, "CREATE TABLE account(id, balance); INSERT INTO account VALUES (1, 100), (2, 0)");

    // A reader keeps its lock for a while, so our updates succeed but our COMMIT does not.
    const database theirs = open_database(path);
    execute(theirs, "BEGIN; SELECT * FROM account");
    std::thread reader{[&] {
        std::this_thread::sleep_for(200ms);
        execute(theirs, "COMMIT");
    }};

    const auto busy = again::on<sqlite_error>(
        [](const sqlite_error& error) { return error.code == SQLITE_BUSY; });
    again::retry([&] { transfer(ours); }, again::full_jitter{10ms, 500ms}, busy,
                 {.max_attempts = again::unlimited, .time_limit = 30s});
    reader.join();

    std::cout << "balances:";
    execute(ours, "SELECT balance FROM account ORDER BY id", [](void*, int, char** values, char**) {
        std::cout << ' ' << values[0];
        return 0;
    });
    std::cout << '\n';
    std::filesystem::remove(path);
}
