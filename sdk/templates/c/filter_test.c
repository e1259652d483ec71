/* Runs the built plugin, whose path is the argument, in the real filter chain. */
#include <stdio.h>

#include <mortise/harness.h>

static const char filters[] =
    "- name: '@NAME@'\n"
    "  typed_config:\n"
    "    '@type': type.googleapis.com/plugins.@IDENTIFIER@.Config\n"
    "    audience: tester\n";

static bool has_header(const mt_message* message, const char* name, const char* expected) {
  const char* actual = message ? mt_field_value(message->headers, name) : NULL;
  if (actual && strcmp(actual, expected) == 0) return true;
  printf("%s: expected %s, got %s\n", name, expected, actual ? actual : "nothing");
  return false;
}

static bool test_greets(mt_harness* harness) {
  const mt_field headers[] = {{":path", "/page"}, {NULL, NULL}};
  const mt_message request = {.headers = headers};

  const mt_message* response = mt_harness_send(harness, &request);

  return has_header(response, "x-greeting", "hello, tester") &&
         has_header(mt_harness_seen(harness, "backend", 0), ":path", "/page");
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const mt_harness_options options = {
      .size = sizeof(options), .plugin = argv[1], .filters = filters};
  mt_harness* harness = mt_harness_start(&options);
  const bool passed = harness && test_greets(harness);
  if (!passed) puts(mt_harness_error());
  mt_harness_stop(harness);
  return passed ? 0 : 1;
}
