# The collector.
