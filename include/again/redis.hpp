// Guards whose state is shared between machines through Redis or Valkey, and a client for them on
// hiredis. With a client of your own, include only the guard's header, which does not need hiredis.
//
//     again::redis::connection redis{{.host = "localhost"}};
//     again::redis::ledger ledger{redis, job_id};
//     auto result = again::try_retry(run_job, backoff, classify, {.guards = {&ledger}});
#pragma once

#include <again/redis/connection.hpp>
#include <again/redis/ledger.hpp>
#include <again/redis/rate_limit.hpp>
