// Moves money exactly once in PostgreSQL, through serialization failures and a lost COMMIT.
// Build: c++ -std=c++20 -Iinclude postgres_transaction.cpp -o postgres_transaction $(pkg-config --cflags --libs libpq)
// Usage: postgres_transaction CONNINFO TRANSFER_ID FROM TO AMOUNT
//
//     create table accounts (name text primary key, balance bigint check (balance >= 0));
//     create table transfers (id text primary key);
#include <again/retry.hpp>

#include <libpq-fe.h>

#include <iostream>
#include <memory>
#include <vector>

using namespace std::chrono_literals;

namespace {

struct sql_error : std::runtime_error {
    sql_error(const char* message, std::string code)
        : std::runtime_error{message}, state{std::move(code)} {}

    std::string state;
};

using connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

// Returns the number of rows changed.
int run(const connection& database, const char* statement,
        const std::vector<const char*>& values = {}) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{
        PQexecParams(database.get(), statement, static_cast<int>(values.size()), nullptr,
                     values.data(), nullptr, nullptr, 0),
        PQclear};
    if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) {
        const char* const state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
        const bool lost = state == nullptr || PQstatus(database.get()) != CONNECTION_OK;
        throw sql_error{PQerrorMessage(database.get()), lost ? "08006" : state};
    }
    return static_cast<int>(std::strtol(PQcmdTuples(result.get()), nullptr, 10));
}

// A serialization failure or a deadlock has rolled back. After a lost connection, a COMMIT may or
// may not have happened: retrying is safe only because the transfer records its own ID.
bool is_transient(const sql_error& error) {
    std::cerr << "SQLSTATE " << error.state << '\n';
    return error.state == "40001" || error.state == "40P01" || error.state.starts_with("08") ||
           error.state.starts_with("57P0");
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 6) {
        throw std::invalid_argument{
            "usage: postgres_transaction CONNINFO TRANSFER_ID FROM TO AMOUNT"};
    }
    // The whole transaction is the operation. Its connection rolls back whatever is left open.
    const auto transfer = [&] {
        const connection database{PQconnectdb(argv[1]), PQfinish};
        if (PQstatus(database.get()) != CONNECTION_OK) {
            throw sql_error{PQerrorMessage(database.get()), "08001"};
        }
        run(database, "begin isolation level serializable");
        if (run(database, "insert into transfers values ($1) on conflict do nothing", {argv[2]}) ==
            0) {
            return "was already done";
        }
        if (run(database, "update accounts set balance = balance - $2 where name = $1",
                {argv[3], argv[5]}) != 1 ||
            run(database, "update accounts set balance = balance + $2 where name = $1",
                {argv[4], argv[5]}) != 1) {
            throw std::invalid_argument{"no such account"};
        }
        run(database, "commit");
        return "is done";
    };
    const char* const result =
        again::retry(transfer, again::full_jitter{20ms, 2s}, again::on<sql_error>(is_transient),
                     {.max_attempts = 8});
    std::cout << "the transfer " << result << '\n';
} catch (const std::exception& error) {
    std::cerr << "postgres_transaction: " << error.what() << '\n';
    return 1;
}
