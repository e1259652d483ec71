-- Prints wrk's totals unrounded. There is no response hook, because one would slow wrk down.
function done(summary)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format("requests=%d bytes=%d errors=%d", summary.requests, summary.bytes, errors))
end
