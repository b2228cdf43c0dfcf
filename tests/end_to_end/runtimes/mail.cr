# Holds memory in each way that Crystal can. With the argument "fixed" it keeps no message.
class Item
  @body = Bytes.new(3000)

  def size
    @body.size
  end
end

class Message < Item
  def initialize(@subject : String, @reply_to : Message?)
  end
end

class Archive
  getter pages : Array(String)

  def initialize(count)
    @pages = Array.new(count) { |number| "#{number}" + "." * 50_000 }
  end
end

class Mailbox
  @@inbox = {} of String => Message
  class_getter filters = [] of Proc(Int32)
  class_getter outbox = [] of Archive

  def self.receive(number)
    (@@inbox["m#{number}"] = Message.new("Grüße #{number}", nil)).size
  end
end

# The closure starts with `number`, which for some filters equals the id of a class.
def add_filter(number)
  archive = Archive.new(number % 5 == 0 ? 1 : 0)
  Mailbox.filters << ->{ number + archive.pages.size }
end

def index(done : Channel(Nil))
  archive = Archive.new(120)
  done.receive
  puts archive.pages.size
end

3000.times { |number| Mailbox.receive(number) } unless ARGV.includes?("fixed")
400.times { |number| add_filter(number) }
10.times { |number| Mailbox.outbox << Archive.new(number == 9 ? 20 : 0) }
3.times { Mailbox.outbox.shift }
spawn(name: "indexer") { index(Channel(Nil).new) }
Fiber.yield
3.times { GC.collect }
puts Archive.new(3).pages.size
STDOUT.flush
ENV["STOP_HERE"]?
gets if ARGV.includes?("wait")
