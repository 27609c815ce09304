#include "support/s3_server.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <pugixml.hpp>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "support/files.hpp"

namespace keel::test {
namespace {

std::size_t collect_answer(char* data, std::size_t /*one*/, std::size_t size, void* answer) {
  static_cast<std::string*>(answer)->append(data, size);
  return size;
}

std::string escaped_for_query(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped{
      curl_easy_escape(nullptr, text.c_str(), 0), curl_free};
  return escaped.get();
}

}  // namespace

ReservedPort::ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0 ||
      setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve a port");
  }
  number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() { close(socket_); }

// `weed server` would run all four parts, but it sleeps for two seconds between them.
S3Server::S3Server() {
  if (!std::filesystem::exists(KEEL_WEED)) {
    throw std::runtime_error("SeaweedFS is missing at " KEEL_WEED
                             ". Run ./dev test, or give CMake its path as KEEL_WEED.");
  }
  write_file(folder_.path() / "users.json",
             fmt::format(R"({{"identities": [{{"name": "keel", "actions": ["Admin"],
                 "credentials": [{{"accessKey": "{}", "secretKey": "{}"}}]}}]}})",
                         access_key_id, secret_access_key));
  // The first upload would otherwise wait for seven volumes to be made.
  write_file(folder_.path() / "master.toml", "[master.volume_growth]\ncopy_1 = 1\n");

  launch(master, "master", {"-ip=127.0.0.1", "-telemetry=false", "-peers=none", "-mdir=."});
  await(master, "grpc server at");
  const std::string its_master = "-master=" + address_of(master);
  launch(volume, "volume", {"-ip=127.0.0.1", its_master, "-dir=.", "-max=16", "-minFreeSpace=0"});
  launch(filer, "filer",
         {"-ip=127.0.0.1", its_master, "-defaultStoreDir=.", "-localSocket=filer.sock"});
  await(filer, "Start Seaweed Filer");
  start();
  await(master, "added volume server");
  request("PUT", "");
}

std::string S3Server::endpoint() const {
  return fmt::format("http://127.0.0.1:{}", http_ports_[gateway].number());
}

std::string S3Server::table(std::string_view prefix) const {
  return fmt::format(
      "\n[archive.s3]\nendpoint = '{}'\nbucket = '{}'\nprefix = '{}'\naccess_key_id = '{}'\n"
      "secret_access_key = '{}'\n",
      endpoint(), bucket, prefix, access_key_id, secret_access_key);
}

void S3Server::stop() { processes_[gateway].reset(); }

void S3Server::start(std::vector<std::string> options) {
  options.insert(options.end(), {"-filer=" + address_of(filer), "-config=users.json", "-iam=false",
                                 "-port.iceberg=0", "-localSocket=s3.sock"});
  launch(gateway, "s3", std::move(options));
  await(gateway, "Start Seaweed S3 API Server");
}

void S3Server::freeze() { test::freeze(processes_[gateway]->pid()); }

void S3Server::thaw() { kill(processes_[gateway]->pid(), SIGCONT); }

std::vector<std::string> S3Server::objects() const {
  std::vector<std::string> names;
  for (std::string query = "?list-type=2";;) {
    pugi::xml_document document;
    document.load_string(request("GET", query).c_str());
    const pugi::xml_node page = document.child("ListBucketResult");
    for (const pugi::xml_node object : page.children("Contents")) {
      const std::string_view key = object.child_value("Key");
      if (!key.ends_with('/')) names.emplace_back(key);
    }
    if (!page.child("IsTruncated").text().as_bool()) break;
    query = fmt::format("?continuation-token={}&list-type=2",
                        escaped_for_query(page.child_value("NextContinuationToken")));
  }
  std::ranges::sort(names);
  return names;
}

void S3Server::remove(std::string_view name) { request("DELETE", fmt::format("/{}", name)); }

void S3Server::overwrite(std::string_view name, std::string_view bytes) {
  request("PUT", fmt::format("/{}", name), bytes);
}

std::string S3Server::get(std::string_view name) const {
  return request("GET", fmt::format("/{}", name));
}

void S3Server::launch(Part part, const std::string& command, std::vector<std::string> options) {
  options.insert(options.begin(), {"-logtostderr", command, "-ip.bind=127.0.0.1",
                                   fmt::format("-port={}", http_ports_.at(part).number()),
                                   fmt::format("-port.grpc={}", grpc_ports_.at(part).number())});
  // It would read settings from the home folder, and take AWS's variables for another user.
  const std::vector<std::string> environment{"HOME=" + folder_.path().string(),
                                             "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="};
  processes_.at(part) =
      std::make_unique<KeelProcess>(std::move(options), folder_.path(), environment, KEEL_WEED);
}

void S3Server::await(Part part, std::string_view log_text) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (processes_.at(part)->errors().find(log_text) == std::string::npos) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("SeaweedFS does not start:\n" + processes_.at(part)->errors());
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

std::string S3Server::address_of(Part part) const {
  return fmt::format("127.0.0.1:{}.{}", http_ports_.at(part).number(),
                     grpc_ports_.at(part).number());
}

std::string S3Server::request(const char* method, const std::string& target,
                              std::string_view body) const {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner{curl_easy_init(),
                                                                  curl_easy_cleanup};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      curl_slist_append(nullptr, "x-amz-content-sha256: UNSIGNED-PAYLOAD"), curl_slist_free_all};
  curl_slist_append(headers.get(), "Content-Type: application/octet-stream");
  const std::string url = fmt::format("{}/{}{}", endpoint(), bucket, target);
  std::string answer;
  CURL* const handle = owner.get();
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
  curl_easy_setopt(handle, CURLOPT_PROXY, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, 60L);
  curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, "aws:amz:us-east-1:s3");
  curl_easy_setopt(handle, CURLOPT_USERNAME, access_key_id);
  curl_easy_setopt(handle, CURLOPT_PASSWORD, secret_access_key);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect_answer);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &answer);
  if (std::string_view{method} == "PUT") {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }
  const CURLcode outcome = curl_easy_perform(handle);
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  if (outcome == CURLE_OK && status / 100 == 2) return answer;
  throw std::runtime_error(fmt::format("{} {}: {}, status {}: {:.500}", method, url,
                                       curl_easy_strerror(outcome), status, answer));
}

}  // namespace keel::test
