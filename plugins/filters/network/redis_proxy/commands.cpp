#include "commands.hpp"

#include <algorithm>

namespace redis_proxy {
namespace {

constexpr std::string_view kReads =
    "bf.card bf.exists bf.info bf.mexists bf.scandump bitcount bitfield_ro bitpos dump expiretime "
    "geodist geohash geopos georadius_ro georadiusbymember_ro geosearch get getbit getrange "
    "hexists hget hgetall hkeys hlen hmget hrandfield hscan hstrlen hvals lindex llen lpos lrange "
    "pexpiretime pfcount pttl scard sdiff sinter sismember smembers smismember sort_ro srandmember "
    "sscan strlen substr sunion ttl type xlen xpending xrange xrevrange zcard zcount zlexcount "
    "zmscore zrandmember zrange zrangebylex zrangebyscore zrank zrevrange zrevrangebylex "
    "zrevrangebyscore zrevrank zscan zscore";

// None of these blocks or changes the state of its connection, which other clients share.
constexpr std::string_view kWrites =
    "append bf.add bf.insert bf.loadchunk bf.madd bf.reserve bitfield copy decr decrby expire "
    "expireat geoadd georadius georadiusbymember geosearchstore getdel getex getset hdel hincrby "
    "hincrbyfloat hmset hset hsetnx incr incrby incrbyfloat linsert lmove lpop lpush lpushx lrem "
    "lset ltrim msetnx persist pexpire pexpireat pfadd pfmerge psetex publish rename renamenx "
    "restore rpop rpoplpush rpush rpushx sadd sdiffstore set setbit setex setnx setrange "
    "sinterstore smove sort spop srem sunionstore xack xadd xautoclaim xclaim xdel xtrim zadd "
    "zincrby zinterstore zpopmax zpopmin zrangestore zrem zremrangebylex zremrangebyrank "
    "zremrangebyscore zunionstore";

}  // namespace

CommandKind::CommandKind(const std::string& stat_prefix, Shape shape, bool reads)
    : shape(shape),
      only_reads(reads),
      total(stat_prefix + "total"),
      successes(stat_prefix + "success"),
      errors(stat_prefix + "error"),
      latency(stat_prefix + "latency") {}

CommandTable::CommandTable(const std::string& stat_prefix, mortise::Config custom_commands) {
  auto add = [&](std::string_view names, Shape shape, bool reads) {
    while (!names.empty()) {
      std::string name(mortise::take_until(names, ' '));
      std::ranges::transform(name, name.begin(), mt_lower);
      kinds_.try_emplace(name, std::string(stat_prefix).append("command.").append(name) + ".",
                         shape, reads);
    }
  };
  add(kReads, Shape::keyed, true);
  add(kWrites, Shape::keyed, false);
  add("eval evalsha", Shape::script, false);
  add("mget", Shape::gather, true);
  add("mset", Shape::scatter, false);
  add("exists", Shape::sum, true);
  add("del touch unlink", Shape::sum, false);
  for (const mortise::Config name : custom_commands.items())
    add(name.string(), Shape::keyed, false);
}

const CommandKind* CommandTable::find(std::string_view name) const {
  const auto found = kinds_.find(name);
  return found == kinds_.end() ? nullptr : &found->second;
}

}  // namespace redis_proxy
