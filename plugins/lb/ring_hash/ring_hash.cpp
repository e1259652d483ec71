// envoy.load_balancing_policies.ring_hash: endpoints have points on a ring, and a request goes to
// the first point at or after its hash.
#include <xxhash.h>

#include <mortise/consistent_hashing.hpp>

namespace {

struct Settings {
  explicit Settings(const mortise::Setup& setup)
      : hashing(read_hashing(setup.config)),
        size(setup.stat_prefix + "ring_hash_lb.size"),
        fewest(setup.stat_prefix + "ring_hash_lb.min_hashes_per_host"),
        most(setup.stat_prefix + "ring_hash_lb.max_hashes_per_host") {
    const mortise::Config config = mortise::policy_config(setup.config, "ring_hash_lb_config");
    uses_murmur = config["hash_function"].string() == "MURMUR_HASH_2";
    smallest = config["minimum_ring_size"].number(1024);
    largest = config["maximum_ring_size"].number(8 * 1024 * 1024);
    if (smallest > largest) config.reject("minimum_ring_size is above maximum_ring_size");
  }

  /// RingHash has older copies of the fields, which give way to the shared message.
  static mortise::Hashing read_hashing(const mortise::Config& config) {
    const mortise::Hashing older(config);
    const mortise::Config shared = mortise::Hashing::find(config);
    return shared ? mortise::Hashing(shared) : older;
  }

  /// Envoy defines its MurmurHash2 as the one in libstdc++.
  uint64_t hash(std::string_view text) const {
    return uses_murmur ? std::hash<std::string_view>()(text) : XXH64(text.data(), text.size(), 0);
  }

  mortise::Hashing hashing;
  bool uses_murmur;
  double smallest;
  double largest;
  mortise::TableGauge size;
  mortise::TableGauge fewest;
  mortise::TableGauge most;
};

class Ring {
 public:
  Ring(Settings& settings, mortise::Candidates candidates) : hashing(settings.hashing) {
    // The smallest size at which the lightest endpoint has a whole number of points.
    const double lightest = std::ranges::min(candidates, {}, &mt_candidate::share)->share;
    const double size =
        std::min(std::ceil(lightest * settings.smallest) / lightest, settings.largest);
    points_.reserve(static_cast<size_t>(size) + 1);

    std::vector<int64_t> counts(candidates.size());
    double due = 0;  // A running total, so that fractions of a point carry over.
    for (size_t i = 0; i < candidates.size(); ++i) {
      std::string name = std::string(hashing.key_of(*candidates[i]->endpoint)) + '_';
      const size_t stem = name.size();
      due += size * candidates[i]->share;
      while (static_cast<double>(points_.size()) < due) {
        name.resize(stem);
        name += mortise::Digits(counts[i]++);
        points_.push_back({settings.hash(name), i});
      }
    }
    std::ranges::sort(points_, {}, &Point::hash);
    settings.size.set(static_cast<int64_t>(std::ceil(size)));
    settings.fewest.set(std::ranges::min(counts));
    settings.most.set(std::ranges::max(counts));
  }

  size_t find(uint64_t hash, uint32_t repick) const {
    const size_t next = std::ranges::lower_bound(points_, hash, {}, &Point::hash) - points_.begin();
    return points_[(next + repick) % points_.size()].owner;
  }

  const mortise::Hashing hashing;

 private:
  struct Point {
    uint64_t hash;
    size_t owner;
  };

  std::vector<Point> points_;
};

constexpr const char* kName = "envoy.load_balancing_policies.ring_hash";
constexpr const char* kType =
    "type.googleapis.com/envoy.extensions.load_balancing_policies.ring_hash.v3.RingHash";

}  // namespace

MORTISE_PLUGIN(.name = "ring_hash", .version = MORTISE_VERSION,
               .factories = {
                   mortise::load_balancer<Settings, mortise::HashCursor<Ring>, Ring>(kName, kType)})
