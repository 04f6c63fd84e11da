// A gRPC server that calls a flaky backend: status codes, pushback, and its own deadline passed on.
// It runs both servers and a client, with raw bytes in place of generated messages.
// Build: c++ -std=c++20 -Iinclude grpc_relay.cpp -o grpc_relay $(pkg-config --cflags --libs grpc++)
#include <again/retrier.hpp>

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <charconv>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;
using again::verdict;
using std::chrono::system_clock;

namespace {

constexpr const char* pushback_name = "grpc-retry-pushback-ms";

// If you need no pushback, return the grpc::Status itself: on_error takes anything with ok().
struct answer : grpc::Status {
    std::optional<std::string> pushback{};
};

// For a method that is safe to repeat: UNAVAILABLE can come after the server has acted.
verdict by_status(const answer& failed) {
    const grpc::StatusCode code = failed.error_code();
    if (code == grpc::DEADLINE_EXCEEDED) {
        return verdict::timed_out();
    }
    if (code != grpc::UNAVAILABLE && code != grpc::RESOURCE_EXHAUSTED) {
        return verdict::fail();
    }
    if (!failed.pushback) { // RESOURCE_EXHAUSTED alone may mean that the message is too large.
        return code == grpc::UNAVAILABLE ? verdict::retry() : verdict::fail();
    }
    int wait = -1; // A negative or unreadable pushback means stop.
    const char* const end = failed.pushback->data() + failed.pushback->size();
    const bool readable =
        std::from_chars(failed.pushback->data(), end, wait).ptr == end && wait >= 0;
    return readable ? verdict::throttled(wait * 1ms) : verdict::throttled().without_retry();
}

bool completes(grpc::CompletionQueue& queue) {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
}

grpc::ByteBuffer empty_message() {
    const grpc::Slice nothing;
    return {&nothing, 1};
}

answer ask(grpc::GenericStub& stub, const std::string& method, std::chrono::nanoseconds timeout) {
    grpc::ClientContext context; // A context cannot be reused, so each attempt has its own.
    context.set_deadline(system_clock::now() + std::chrono::ceil<system_clock::duration>(timeout));
    grpc::CompletionQueue queue;
    grpc::ByteBuffer reply;
    answer result;
    const auto call = stub.PrepareUnaryCall(&context, method, empty_message(), &queue);
    call->StartCall();
    call->Finish(&reply, &result, &queue);
    completes(queue);
    for (const auto& [name, value] : context.GetServerTrailingMetadata()) {
        if (name == pushback_name) {
            result.pushback.emplace(value.data(), value.size());
        }
    }
    return result;
}

// Answers one request at a time, on loopback.
class server {
public:
    explicit server(const std::function<grpc::Status(grpc::GenericServerContext&)>& handle) {
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
        builder.RegisterAsyncGenericService(&service_);
        queue_ = builder.AddCompletionQueue();
        server_ = builder.BuildAndStart();
        thread_ = std::thread{[this, handle] {
            for (bool open = true; open;) {
                grpc::GenericServerContext context;
                grpc::GenericServerAsyncReaderWriter stream{&context};
                service_.RequestCall(&context, &stream, queue_.get(), queue_.get(), this);
                if (open = completes(*queue_); open) {
                    stream.WriteAndFinish(empty_message(), {}, handle(context), this);
                    completes(*queue_);
                }
            }
        }};
    }
    server(const server&) = delete;
    server& operator=(const server&) = delete;
    ~server() {
        server_->Shutdown();
        thread_.join();
        queue_->Shutdown();
        completes(*queue_);
    }

    [[nodiscard]] grpc::GenericStub stub() const {
        grpc::ChannelArguments arguments;
        arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0); // Two layers of retries would multiply.
        arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
        return grpc::GenericStub{grpc::CreateCustomChannel(
            "127.0.0.1:" + std::to_string(port_), grpc::InsecureChannelCredentials(), arguments)};
    }

private:
    int port_ = 0;
    grpc::AsyncGenericService service_;
    std::unique_ptr<grpc::ServerCompletionQueue> queue_;
    std::unique_ptr<grpc::Server> server_;
    std::thread thread_;
};

} // namespace

int main() {
    const server backend{[calls = 0](grpc::GenericServerContext& context) mutable -> grpc::Status {
        const std::string& method = context.method();
        if (method == "/demo/missing" || (method == "/demo/flaky" && ++calls == 3)) {
            return method == "/demo/missing" ? grpc::Status{grpc::NOT_FOUND, ""} : grpc::Status::OK;
        }
        const char* const wait = method == "/demo/busy" ? "30000" : "100";
        context.AddTrailingMetadata(pushback_name, method == "/demo/closed" ? "-1" : wait);
        return {grpc::UNAVAILABLE, "try later"};
    }};

    grpc::GenericStub to_backend = backend.stub();
    const again::retrier retrier{
        again::full_jitter{10ms, 1s}, again::on_error(by_status), {.attempt_timeout = 2s}};
    const server relay{[&](grpc::GenericServerContext& context) -> grpc::Status {
        const auto forward = [&](const again::attempt& attempt) {
            return ask(to_backend, context.method(), *attempt.remaining);
        };
        // Nobody is waiting for an answer after our own caller's deadline.
        const auto result = retrier.try_retry(forward, {.deadline = context.deadline()});
        std::cout << context.method() << ": " << to_string(result.reason()) << " after "
                  << result.attempts() << " attempts and " << result.waited() / 1ms << " ms\n";
        return result.attempts() > 0 ? grpc::Status{result.last()}
                                     : grpc::Status{grpc::DEADLINE_EXCEEDED, ""};
    }};

    grpc::GenericStub to_relay = relay.stub();
    const bool succeeded = ask(to_relay, "/demo/flaky", 5s).ok();
    for (const char* method : {"/demo/missing", "/demo/closed", "/demo/busy"}) {
        ask(to_relay, method, 5s);
    }
    return succeeded ? 0 : 1;
}
