# Keeps Crystal's collector busy from fibers and from threads. The argument is how many rounds. With
# -Dpreview_mt the fibers themselves run on several threads.
require "weak_ref"

ROUNDS = ARGV[0].to_i

class Node
  def initialize(@left : Node?, @right : Node?)
  end

  def self.tree(depth) : Node?
    depth == 0 ? nil : new(tree(depth - 1), tree(depth - 1))
  end

  def size : Int32
    1 + (@left.try(&.size) || 0) + (@right.try(&.size) || 0)
  end
end

class Resource
  class_getter closed = Atomic(Int32).new(0)

  def finalize
    @@closed.add(1)
  end
end

def work(round)
  words = Hash(String, Array(Int32)).new
  300.times { |n| (words["w#{n * round % 701}"] ||= [] of Int32) << n }
  Node.tree(11).not_nil!.size.to_i64 + words.size
end

lasting = Array.new(ROUNDS * 4) { Node.tree(10).not_nil! }

# While a fiber waits, only its own stack holds its tree.
results = Channel(Int64).new
16.times do |fiber|
  spawn do
    mine = Node.tree(8 + fiber % 3).not_nil!
    sum = 0_i64
    ROUNDS.times do |round|
      sum += work(round + fiber)
      Fiber.yield
    end
    results.send(sum + mine.size)
  end
end
puts "in fibers: #{Array.new(16) { results.receive }.sum}"

# These threads collect while the first one stands on a fiber's stack.
spawn do
  mine = Node.tree(10).not_nil!
  sums = [0_i64, 0_i64]
  threads = Array.new(2) { |index| Thread.new { (ROUNDS * 2).times { |round| sums[index] += work(round) } } }
  threads.each(&.join)
  results.send(sums.sum + mine.size)
end
puts "in threads: #{results.receive}"

# A stale word may keep a few of the others, so we ask only that most of them go.
kept = [] of Resource
weak = Array.new(2000) do |n|
  resource = Resource.new
  kept << resource if n % 10 == 0
  WeakRef.new(resource)
end
3.times { GC.collect }
puts "kept: #{kept.each_with_index.count { |resource, n| weak[n * 10].value.same?(resource) }}"
puts "most others went: #{weak.count(&.value) < 400}"
puts "most were finalized: #{Resource.closed.get > 1600}"
puts "lasting: #{lasting.sum(&.size)}"
