// A real nginx on loopback, with a rate limit that answers 429.
#pragma once

#include "support/loopback.hpp"

#include <optional>

class nginx {
public:
    /// Serves `folder()`, starting with a small index page. With `tls` it also speaks HTTP/2, and
    /// its certificate is self-signed. `extra` is more configuration for the server.
    nginx(int per_second, int burst, bool tls = false, const std::string& extra = "") {
        const std::string root = folder();
        std::ofstream{root + "/index.html"} << "hello";
        std::ofstream config{root + "/nginx.conf"};
        config << "daemon off; master_process off; pid pid; events { worker_connections 4096; }\n"
               << "http { access_log off; keepalive_requests 100000000; sendfile on; root " << root
               << ";\n";
        for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
            config << kind << "_temp_path " << root << ";\n";
        }
        config << "limit_req_zone $server_port zone=all:1m rate=" << per_second
               << "r/s; limit_req_status 429;\n"
               << "server { listen 127.0.0.1:" << socket_.port
               << (tls ? " ssl http2; ssl_certificate cert; ssl_certificate_key key" : "") << ";\n"
               << extra << "location = / { limit_req zone=all burst=" << burst
               << " nodelay; try_files /index.html =404; } } }\n";
        config.close();
        if (tls) {
            child::running({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                            "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                            "subjectAltName=IP:127.0.0.1", "-keyout", root + "/key", "-out",
                            root + "/cert"})
                .wait();
        }
        process_.emplace(
            child::running({"nginx", "-p", root, "-c", "nginx.conf", "-e", "/dev/null"}));
        eventually([&] { return accepts_connections(socket_.port); });
    }

    [[nodiscard]] std::string url(const std::string& scheme = "http") const {
        return socket_.url(scheme);
    }
    [[nodiscard]] int port() const { return socket_.port; }
    [[nodiscard]] const child& process() const { return *process_; }
    [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }

private:
    scratch_folder folder_;
    bound_socket socket_;
    std::optional<child> process_;
};
