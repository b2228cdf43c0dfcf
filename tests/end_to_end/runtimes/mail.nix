# Counts lazily, so that each step leaves a thunk that holds the step before.
let
  count = before: size: { bytes = before.bytes + size; };
  counted = builtins.foldl' count { bytes = 0; } (builtins.genList (size: size) 20000);
in
builtins.seq counted (builtins.seq (builtins.getEnv "STOP_HERE") (builtins.attrNames counted))
