// [archive.s3] keeps the objects in a bucket. S3 takes up to 5 GB in one PUT, which is more than
// an object holds, so there are no multipart uploads.

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <openssl/evp.h>

#include <keel/archive.hpp>
#include <pugixml.hpp>
#include <utility>

#include "common/object_names.hpp"
#include "common/text.hpp"
#include "s3/client.hpp"
#include "s3/errors.hpp"
#include "s3/options.hpp"

namespace keel::archive {
namespace {

/// A page has up to 1,000 keys, each of up to 1 KiB.
constexpr std::size_t max_page_bytes = std::size_t{4} << 20;

std::string crc32_header(std::string_view bytes) {
  const std::uint32_t crc = libdeflate_crc32(0, bytes.data(), bytes.size());
  std::string big_endian;
  for (const int shift : {24, 16, 8, 0}) big_endian += static_cast<char>(crc >> shift);
  return "x-amz-checksum-crc32: " + absl::Base64Escape(big_endian);
}

Result<std::string> md5_header(std::string_view bytes) {
  std::string digest(16, '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()),
                 nullptr, EVP_md5(), nullptr) != 1) {
    return Error{Cause::io, "OpenSSL offers no MD5 here. Set checksum = \"crc32\"."};
  }
  return "Content-MD5: " + absl::Base64Escape(digest);
}

/// The length of the whole object, if a complete answer to a ranged read tells it.
std::optional<std::uint64_t> object_size_in(const S3Answer& answer) {
  if (!answer.is_success()) return std::nullopt;
  if (answer.status == 200) return answer.body.size();
  const std::string_view range = answer.content_range;
  return parse_number<std::uint64_t>(range.substr(range.rfind('/') + 1));
}

class S3Archive final : public Archive {
 public:
  S3Archive(S3Options options, Host host)
      : options_(std::move(options)),
        client_(options_, host.counter("retries", "Requests that were sent again.")) {}

  ArchiveTraits traits() const override { return {.location = url_of("")}; }

  Status put(std::string_view name, std::string_view bytes) override {
    if (Status valid = check_put(name, bytes); !valid) return valid;
    const Result<std::string> checksum =
        options_.uses_md5 ? md5_header(bytes) : crc32_header(bytes);
    if (!checksum) return checksum.error();
    const S3Answer answer = client_.send({.method = S3Request::Method::put,
                                          .url = url_of(name),
                                          .body = bytes,
                                          .header = *checksum});
    if (!answer.is_success()) return failure("write", name, answer);
    // A web server that says yes to everything must not make the broker delete its log.
    if (answer.status != 200 || !answer.has_etag) return not_s3("write", name, "has no ETag");
    return {};
  }

  Result<std::string> read(std::string_view name, std::uint64_t offset, std::size_t size) override {
    if (const Status valid = check_read(name, offset, size); !valid) return valid.error();
    const std::string range = fmt::format("{}-{}", offset, offset + size - 1);
    S3Answer answer = client_.send({.url = url_of(name), .range = range, .max_answer_bytes = size});
    if (answer.code == "NoSuchKey")
      return Error{Cause::not_found, fmt::format("{} does not exist.", url_of(name))};
    if (answer.code == "NoSuchBucket") return failure("read", name, answer, Cause::not_found);

    const std::optional<std::uint64_t> object_size = object_size_in(answer);
    if (answer.status == 416 || (answer.has_etag && object_size && *object_size < offset + size))
      return too_short(url_of(name), offset, size);
    if (!answer.is_success()) return failure("read", name, answer);
    // A server may answer for a whole object as if no range had been asked for.
    const bool is_the_range = answer.status == 200
                                  ? offset == 0 && answer.has_etag
                                  : answer.content_range.starts_with("bytes " + range + "/");
    if (!is_the_range || answer.body.size() != size)
      return not_s3("read", name, "is not the range that was asked for");
    return std::move(answer.body);
  }

  Status list(std::string_view prefix, FunctionRef<void(const ListedObject&)> visit) override {
    if (!is_name_prefix(prefix)) return {};
    for (std::string token;;) {
      S3Answer answer =
          client_.send({.url = page_url(prefix, token), .max_answer_bytes = max_page_bytes});
      if (answer.code == "NoSuchBucket") return failure("list", prefix, answer, Cause::not_found);
      if (!answer.is_success()) return failure("list", prefix, answer);

      pugi::xml_document document;
      const bool is_xml = document.load_buffer_inplace(answer.body.data(), answer.body.size());
      const pugi::xml_node page = document.child("ListBucketResult");
      if (!is_xml || page.empty() || !visit_page(page, prefix, visit))
        return not_s3("list", prefix, "is not a list of objects");
      if (!page.child("IsTruncated").text().as_bool()) return {};
      const std::string next = page.child_value("NextContinuationToken");
      if (next.empty() || next == token) return not_s3("list", prefix, "leads to no next page");
      token = next;
    }
  }

  Status remove(std::string_view name) override {
    if (Status valid = check_name(name); !valid) return valid;
    const S3Answer answer =
        client_.send({.method = S3Request::Method::remove, .url = url_of(name)});
    if (answer.is_success() || answer.code == "NoSuchKey") return {};
    return failure("remove", name, answer);
  }

  void interrupt() override { client_.interrupt(); }

 private:
  std::string url_of(std::string_view name) const {
    return fmt::format("{}/{}{}", options_.bucket_url, options_.prefix, name);
  }

  std::string page_url(std::string_view prefix, const std::string& token) const {
    return fmt::format("{}{}?{}list-type=2&prefix={}", options_.bucket_url, options_.bucket_path,
                       token.empty() ? "" : "continuation-token=" + escape_for_query(token) + "&",
                       escape_for_query(options_.prefix + std::string{prefix}));
  }

  /// Leaves out the keys that Keel cannot have written. False if an entry is malformed.
  bool visit_page(pugi::xml_node page, std::string_view prefix,
                  FunctionRef<void(const ListedObject&)> visit) const {
    for (const pugi::xml_node object : page.children("Contents")) {
      const std::string_view key = object.child_value("Key");
      const auto size = parse_number<std::uint64_t>(object.child_value("Size"));
      if (!size || key.empty()) return false;
      if (!key.starts_with(options_.prefix)) continue;
      const std::string_view name = key.substr(options_.prefix.size());
      if (name.starts_with(prefix) && is_object_name(name)) visit({name, *size});
    }
    return true;
  }

  Error failure(std::string_view action, std::string_view name, const S3Answer& answer,
                Cause cause = Cause::io) const {
    return {cause, fmt::format("cannot {} {}: {}", action, url_of(name),
                               explain_failure(answer, options_))};
  }

  Error not_s3(std::string_view action, std::string_view name, std::string_view flaw) const {
    return {Cause::io,
            fmt::format("cannot {} {}: the answer {}. Check that endpoint is an S3 server.", action,
                        url_of(name), flaw)};
  }

  const S3Options options_;
  S3Client client_;
};

Result<std::unique_ptr<Archive>> create_s3_archive(Host host) {
  Result<S3Options> options = read_s3_options(host);
  if (!options) return options.error();
  return {std::make_unique<S3Archive>(std::move(*options), host)};
}

}  // namespace
}  // namespace keel::archive

const keel_plugin* keel_plugin_entry() {
  return keel::archive_plugin<keel::archive::create_s3_archive>(
      {.name = "s3",
       .version = KEEL_VERSION,
       .summary = "Keeps old messages in a bucket on S3 or on an S3-compatible server.",
       .settings = keel::archive::s3_settings()});
}
