// Drives a call from a libuv timer. Other callback loops, such as Qt's or GLib's, look the same.
// Build: c++ -std=c++20 -Iinclude libuv_timer.cpp -o libuv_timer -luv
#include <again/retrier.hpp>

#include <uv.h>

#include <iostream>

using namespace std::chrono_literals;

namespace {

using policy = again::retrier<again::any_classifier<std::error_code>>;

class publisher {
public:
    publisher(uv_loop_t* loop, const policy& retrier) : loop_{loop}, call_{retrier.start()} {
        uv_timer_init(loop, &timer_);
        timer_.data = work_.data = this;
        obey(call_.admit());
    }

    [[nodiscard]] bool succeeded() const { return call_.reason() == again::stop_reason::succeeded; }

private:
    static publisher& of(void* data) { return *static_cast<publisher*>(data); }

    void obey(again::step next) {
        if (next.is_go()) {
            send();
        } else if (next.is_wait()) {
            const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next.delay);
            const auto ring = [](uv_timer_t* timer) {
                of(timer->data).obey(of(timer->data).call_.admit());
            };
            uv_timer_start(&timer_, ring, static_cast<std::uint64_t>(wait.count()), 0);
        } else {
            std::cout << to_string(*call_.reason()) << " after " << call_.attempts()
                      << " attempts\n";
            uv_close(reinterpret_cast<uv_handle_t*>(&timer_), nullptr);
        }
    }

    // Stands in for an asynchronous request, which is refused twice.
    void send() {
        const auto done = [](uv_work_t* work, int /*status*/) {
            publisher& self = of(work->data);
            const int status = self.call_.attempts() < 3 ? UV_ECONNREFUSED : 0;
            self.obey(self.call_.report(std::error_code{-status, std::generic_category()}));
        };
        uv_queue_work(loop_, &work_, [](uv_work_t* /*work*/) {}, done);
    }

    uv_loop_t* loop_;
    uv_timer_t timer_{};
    uv_work_t work_{};
    policy::call call_;
};

} // namespace

int main() {
    const policy retrier{
        again::full_jitter{50ms, 2s}, again::on_error(again::transient), {.time_limit = 10s}};
    const publisher one{uv_default_loop(), retrier};
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    uv_loop_close(uv_default_loop());
    return one.succeeded() ? 0 : 1;
}
