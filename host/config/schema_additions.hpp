#pragma once

#include <google/protobuf/descriptor_database.h>

namespace mortise::config {

/// Puts into `amended` those of the schema's files that lack a field which Envoy has gained since
/// the schema was published, with the field added.
void amend_schema(google::protobuf::DescriptorDatabase& published,
                  google::protobuf::SimpleDescriptorDatabase& amended);

}  // namespace mortise::config
