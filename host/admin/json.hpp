#pragma once

#include <nlohmann/json.hpp>

#include "admin/page.hpp"

namespace mortise::admin {

using Json = nlohmann::ordered_json;

inline Response json_response(const Json& json, int status = 200) {
  return {status, json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n',
          "application/json"};
}

}  // namespace mortise::admin
