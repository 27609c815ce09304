#include "http/api/openapi.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "http/api/table.hpp"

namespace keel::http {
namespace {

/// What does not follow from the operations.
constexpr std::string_view openapi_outline = R"({
  "openapi": "3.0.3",
  "info": {"title": "Keel", "version": ")" KEEL_VERSION R"(",
           "description": "This API inspects and manages a Keel cluster. See docs/http-api.md."},
  "security": [{}, {"basic": []}],
  "paths": {},
  "components": {
    "securitySchemes": {"basic": {"type": "http", "scheme": "basic"}},
    "responses": {"Failure": {
      "description": "The request failed. If the status is 409, repeat the request with `force` to make the change anyway.",
      "content": {"application/json": {"schema": {
        "type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}}}}},
    "parameters": {}, "headers": {}, "schemas": {}}})";

Json one_member(std::string_view name, Json value) {
  Json object = Json::object();
  object[std::string{name}] = std::move(value);
  return object;
}

Json typed(std::string_view name, std::string_view format = {}) {
  Json schema = one_member("type", name);
  if (!format.empty()) schema["format"] = format;
  return schema;
}

Json array_schema(Json items) {
  Json schema = typed("array");
  schema["items"] = std::move(items);
  return schema;
}

Json content_of(Json schema, std::string_view media_type = "application/json") {
  return one_member(media_type, one_member("schema", std::move(schema)));
}

/// "GET" and "/api/dead-letters" become "getDeadLetters".
std::string operation_id(const Operation& operation) {
  std::string id = operation.method == "GET" ? "get" : "post";
  bool starts_word = true;
  for (const char letter : operation.path.substr(std::string_view{"/api/"}.size())) {
    const bool is_letter = letter >= 'a' && letter <= 'z';
    if (is_letter) id += starts_word ? static_cast<char>(letter - 'a' + 'A') : letter;
    starts_word = !is_letter;
  }
  return id;
}

/// Builds the document. What several operations can share goes into its components.
class OpenApiWriter {
 public:
  void add(const Operation& operation) {
    const bool is_get = operation.method == "GET";
    Json& entry = document_["paths"][std::string{operation.path}][is_get ? "get" : "post"];
    if (!entry.is_null()) return add_second_form(entry, operation);
    entry["operationId"] = operation_id(operation);
    entry["summary"] = operation.summary;
    is_get ? add_query(entry, operation) : add_body(entry, operation);
    Json& success = entry["responses"]["200"];
    success["description"] = "Success.";
    success["content"] =
        content_of(schema_of(operation.answer), operation.answer.kind == Type::Kind::bytes
                                                    ? "application/octet-stream"
                                                    : "application/json");
    add_headers(success, operation);
    entry["responses"]["default"] = one_member("$ref", "#/components/responses/Failure");
  }

  Json take() { return std::move(document_); }

 private:
  Json component(const char* section, std::string_view name, Json definition) {
    document_["components"][section][std::string{name}] = std::move(definition);
    return one_member("$ref", fmt::format("#/components/{}/{}", section, name));
  }

  Json schema_of(const Shape& shape) {
    Json schema = typed("object");
    for (const Field& field : shape.fields) {
      Json property = schema_of(field.type);
      if (!field.about.empty()) property["description"] = field.about;
      schema["properties"][std::string{field.name}] = std::move(property);
      if (!field.type.may_be_absent) schema["required"].push_back(field.name);
    }
    return component("schemas", shape.name, std::move(schema));
  }

  Json item_schema_of(const Type& item) {
    switch (item.kind) {
      case Type::Kind::time:
        return typed("string", "date-time");
      case Type::Kind::integer:
        return typed("integer", "int64");
      case Type::Kind::number:
        return typed("number");
      case Type::Kind::flag:
        return typed("boolean");
      case Type::Kind::object:
        return item.shape == nullptr ? typed("object") : schema_of(*item.shape);
      case Type::Kind::bytes:
        return typed("string", "binary");
      default:
        return typed("string");
    }
  }

  Json schema_of(const Type& whole) {
    Json schema = whole.is_array ? array_schema(item_schema_of(whole)) : item_schema_of(whole);
    if (whole.may_be_null) schema["nullable"] = true;
    return schema;
  }

  Json schema_of(const Parameter& parameter) {
    Json schema = typed("string");
    if (parameter.kind == Parameter::Kind::flag) {
      schema = typed("boolean");
    } else if (parameter.kind == Parameter::Kind::choice) {
      schema["enum"] = split_words(parameter.words);
    } else if (parameter.kind == Parameter::Kind::start) {
      schema["pattern"] = "^(first|last|[1-9][0-9]{12})$";
    } else if (parameter.kind == Parameter::Kind::integer) {
      schema = typed("integer", "int64");
      schema["minimum"] = parameter.least;
      schema["maximum"] = parameter.most;
    } else if (parameter.kind != Parameter::Kind::text) {
      schema = array_schema(parameter.shape == nullptr ? schema : schema_of(*parameter.shape));
      schema["minItems"] = parameter.least;
      schema["maxItems"] = parameter.most;
    }
    return schema;
  }

  Json query_parameter(const Parameter& parameter) {
    Json described = one_member("name", parameter.name);
    described["in"] = "query";
    described["description"] = parameter.about;
    if (parameter.is_required) described["required"] = true;
    described["schema"] = schema_of(parameter);
    return described;
  }

  void add_query(Json& entry, const Operation& operation) {
    for (const Parameter& parameter : operation.parameters) {
      const bool is_shared =
          operation.is_table &&
          std::ranges::count(table_parameters, parameter.name, &Parameter::name) > 0;
      entry["parameters"].push_back(
          is_shared ? component("parameters", parameter.name, query_parameter(parameter))
                    : query_parameter(parameter));
    }
  }

  void add_body(Json& entry, const Operation& operation) {
    Json schema = typed("object");
    schema["additionalProperties"] = false;
    for (const Parameter& parameter : operation.parameters) {
      Json property = schema_of(parameter);
      property["description"] = parameter.about;
      schema["properties"][std::string{parameter.name}] = std::move(property);
      if (parameter.is_required) schema["required"].push_back(parameter.name);
    }
    entry["requestBody"]["required"] = true;
    entry["requestBody"]["content"] = content_of(std::move(schema));
  }

  void add_headers(Json& success, const Operation& operation) {
    for (const Header& one : operation.headers) {
      Json described = one_member("description", one.about);
      described["schema"] = schema_of(one.type);
      success["headers"][one.name] = component("headers", one.name, std::move(described));
    }
  }

  /// OpenAPI has one entry for a method and a path, so it takes the parameters of both forms.
  void add_second_form(Json& entry, const Operation& operation) {
    const std::string condition = fmt::format("With `{}`: ", operation.when_given);
    entry["description"] = condition + std::string{operation.summary};
    Json::array_t& parameters = entry["parameters"].get_ref<Json::array_t&>();
    for (Parameter parameter : operation.parameters) {
      parameter.is_required = false;
      const auto shared = std::ranges::find_if(parameters, [&](const Json& known) {
        return known.value("$ref", "") == fmt::format("#/components/parameters/{}", parameter.name);
      });
      std::string about = (parameter.name == operation.when_given ? "" : condition);
      about += parameter.about;
      if (shared == parameters.end()) {
        parameters.push_back(query_parameter(parameter));
        parameters.back()["description"] = about;
      } else {
        *shared = document_["components"]["parameters"][std::string{parameter.name}];
        (*shared)["description"] = (*shared)["description"].get<std::string>() + ' ' + about;
      }
    }
    Json& success = entry["responses"]["200"];
    Json& schema = success["content"]["application/json"]["schema"];
    schema = one_member("anyOf", Json::array({schema, schema_of(operation.answer)}));
    add_headers(success, operation);
  }

  Json document_ = Json::parse(openapi_outline);
};

}  // namespace

Json describe_operations(std::span<const Operation> operations) {
  OpenApiWriter writer;
  for (const Operation& operation : operations) writer.add(operation);
  return writer.take();
}

}  // namespace keel::http
