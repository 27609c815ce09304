// Compares the HTTP API's answers with its OpenAPI description.
#pragma once

#include "operations/fixture.hpp"

namespace keel::test {

class ApiDescription {
 public:
  explicit ApiDescription(json parsed) : document(std::move(parsed)) {}
  /// For a node without users.
  static ApiDescription at(const std::string& http) {
    return ApiDescription{json::parse(fetch(http + "/api/openapi.json").text)};
  }

  /// Follows a reference, if it is one.
  const json& resolved(const json& part) const {
    const json* target = &part;
    if (part.contains("$ref"))
      target = &document.at(json::json_pointer{part["$ref"].get<std::string>().substr(1)});
    return *target;
  }

  /// Each path has one method.
  const json& operation(const std::string& path) const {
    return document.at("paths").at(path).front();
  }
  bool is_get(const std::string& path) const {
    return document.at("paths").at(path).contains("get");
  }

  /// The schema of each of the operation's parameters, with "is_required" added.
  std::map<std::string, json> parameters(const std::string& path) const {
    std::map<std::string, json> all;
    for (const json& listed : operation(path).value("parameters", json::array())) {
      const json& parameter = resolved(listed);
      json& schema = all[parameter.at("name")] = parameter.at("schema");
      schema["is_required"] = parameter.value("required", false);
    }
    if (is_get(path)) return all;
    const json& body = operation(path).at("requestBody").at("content").front().at("schema");
    const json required = body.value("required", json::array());
    for (const auto& [name, schema] : body.at("properties").items()) {
      all[name] = schema;
      all[name]["is_required"] = std::count(required.begin(), required.end(), name) > 0;
    }
    return all;
  }

  /// A line for each part of a successful answer that is not as described.
  std::string mistakes_in(const std::string& path, const std::string& answer) const {
    const json& content = operation(path).at("responses").at("200").at("content");
    return mistakes(content.at("application/json").at("schema"), json::parse(answer), path);
  }

  const json document;

 private:
  static bool has_type(const json& schema, const json& value) {
    if (value.is_null()) return schema.value("nullable", false);
    const std::string type = schema.at("type");
    if (type == "integer") return value.is_number_integer();
    if (schema.value("format", "") != "date-time") return type == value.type_name();
    return value.is_string() &&
           ::testing::Value(value.get<std::string>(), ::testing::MatchesRegex("[-0-9]+T[:.0-9]+Z"));
  }

  std::string member_mistakes(const json& schema, const json& value,
                              const std::string& place) const {
    std::string found;
    for (const auto& [name, member] : value.items()) {
      const std::string inner = fmt::format("{}.{}", place, name);
      found += schema["properties"].contains(name)
                   ? mistakes(schema["properties"][name], member, inner)
                   : inner + " is not described\n";
    }
    for (const json& name : schema.value("required", json::array())) {
      if (!value.contains(name.get<std::string>()))
        found += fmt::format("{} lacks {}\n", place, name.dump());
    }
    return found;
  }

  std::string mistakes(const json& given, const json& value, const std::string& place) const {
    const json& schema = resolved(given);
    std::string found;
    if (schema.contains("anyOf")) {
      for (const json& form : schema["anyOf"]) {
        const std::string in_form = mistakes(form, value, place);
        if (in_form.empty()) return {};
        found += in_form;
      }
      return found;
    }
    if (!has_type(schema, value))
      return fmt::format("{} is {:.60}, and not {}\n", place, value.dump(), schema.dump());
    if (value.is_array()) {
      for (const json& item : value) found += mistakes(schema.at("items"), item, place + "[]");
    }
    return schema.contains("properties") ? member_mistakes(schema, value, place) : found;
  }
};

}  // namespace keel::test
