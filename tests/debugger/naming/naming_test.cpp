// Naming on a heap that is built by hand, in this process, from this program's own types.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "debugger/naming/debug_info_names.h"
#include "debugger/target/local_process.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace shop {

struct Price {
  long cents;
  long tax;
};
struct Customer {
  long id;
  long visits;
};
struct Item {
  virtual ~Item() = default;
  Price* price = nullptr;
};
struct Book : Item {
  Price* discount = nullptr;
};
struct Order {
  Item* item;
  void* note;
  std::uintptr_t token;
  union {
    Price* paid;
    Customer* owed_by;
  };
  Price** late_fee;
};
struct Taxed {
  Price* tax = nullptr;
};
struct Gift : virtual Taxed {};
struct Parcel {
  long weight = 0;
  Gift gift;
};
struct Shelf {
  Customer* browsing;
};
struct Cart {
  Taxed* goods;
  Shelf* shelf;
};
using Receipt = Price;

Order* g_order;
Parcel* g_parcel;
Cart* g_cart;
Price* g_price;
Customer* g_customer;
Receipt g_receipt;

}  // namespace shop

namespace inspector {
namespace {

using testing::ElementsAre;

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// Its blocks are real memory, so that naming can read them.
class OwnHeap : public FakeHeap {
 public:
  template <class T>
  T* make(const std::string& recorded_as = {}) {
    T* object = new (add_block((sizeof(T) + 15) / 16 * 16)) T();
    if (!recorded_as.empty()) records_[block_count() - 1] = {recorded_as};
    return object;
  }
  void grow_large() {
    while (block_count() <= kSmallHeapBlocks) add_block(16);
  }
  BlockId id(const void* object) const { return find(address_of(object)); }
  template <class T>
  Root hold(T*& slot, T* object) {
    slot = object;
    return all_roots.emplace_back(
        Root{.block = id(object), .slot = address_of(&slot), .value = address_of(object)});
  }
  template <class T>
  Reference through(const T& slot) const {
    const BlockId from = id(&slot);
    const auto value = reinterpret_cast<Address>(slot);
    return {from, find(value), address_of(&slot) - extent(from).begin, value};
  }

  std::optional<RegisteredType> registered_type(BlockId block) const override {
    return records_.contains(block) ? std::optional(records_.at(block)) : std::nullopt;
  }
  std::vector<std::string> registered_type_names() const override {
    std::vector<std::string> names;
    for (const auto& [block, record] : records_) names.push_back(record.name);
    return names;
  }

 private:
  void* add_block(std::uint64_t size) {
    void* start = &memory_.at(used_);
    entries.push_back({{address_of(start), size}});
    used_ += size;
    return start;
  }

  std::vector<char> memory_ = std::vector<char>(16 * kSmallHeapBlocks + 4096);
  std::size_t used_ = 0;
  std::map<BlockId, RegisteredType> records_;
};

class Naming : public testing::Test {
 protected:
  ~Naming() override {
    shop::g_order = nullptr;
    shop::g_parcel = nullptr;
    shop::g_cart = nullptr;
    shop::g_price = nullptr;
    shop::g_customer = nullptr;
  }

  // The heap must be complete before this is first called.
  Names& names() {
    if (names_ == nullptr) {
      symbols_.emplace(target_.emplace(getpid()));
      names_ = name_from_debug_info(*target_, *symbols_, heap_, progress_);
    }
    return *names_;
  }
  void forget_names() { names_.reset(); }
  // As text shows a type, with "?" if it is inferred; "_" for none.
  std::string shown(TypeId id) {
    if (id == kNoType) return "_";
    const TypeName& type = names().type(id);
    return type.name + (type.evidence == Evidence::kInferred ? "?" : "");
  }
  std::string type_of(const void* object) { return shown(names().type_of(heap_.id(object))); }
  std::vector<std::string> path(const Root& root, const std::vector<Reference>& references) {
    std::vector<std::string> hops;
    for (const NamedHop& hop : names().path(&root, root.block, references)) {
      hops.push_back(shown(hop.type) + as_member(hop.slot.field));
    }
    return hops;
  }

  OwnHeap heap_;
  Progress progress_;
  std::optional<LocalProcess> target_;
  std::optional<Symbols> symbols_;
  std::unique_ptr<Names> names_;
};

TEST_F(Naming, ARecordedTypeBeatsAVtableWhichBeatsAPointer) {
  auto* order = heap_.make<shop::Order>();
  auto* book = heap_.make<shop::Book>();
  auto* recorded = heap_.make<shop::Book>("shop::Item");
  auto* customer = heap_.make<shop::Customer>("shop::Customer");
  heap_.hold(shop::g_order, order);
  order->item = book;
  book->price = reinterpret_cast<shop::Price*>(customer);

  EXPECT_EQ(type_of(order), "Order?");
  EXPECT_EQ(type_of(book), "Book");
  EXPECT_EQ(type_of(recorded), "Item");
  EXPECT_EQ(type_of(customer), "Customer");
}

TEST_F(Naming, APathOfALargeHeapUsesTheSameEvidence) {
  auto* order = heap_.make<shop::Order>();
  auto* book = heap_.make<shop::Book>();
  order->item = book;
  book->price = heap_.make<shop::Price>();
  book->discount = heap_.make<shop::Price>("shop::Receipt");
  const Root root = heap_.hold(shop::g_order, order);
  heap_.grow_large();

  const Reference item = heap_.through(order->item);
  EXPECT_THAT(path(root, {item, heap_.through(book->price)}),
              ElementsAre("Order?.item", "Book.price", "Price?"));
  EXPECT_THAT(path(root, {item, heap_.through(book->discount)}),
              ElementsAre("Order?.item", "Book.discount", "Receipt"));
}

TEST_F(Naming, APathsTypesDoNotDependOnEarlierCommands) {
  auto* order = heap_.make<shop::Order>();
  auto* price = heap_.make<shop::Price>();
  order->note = price;
  const Root root = heap_.hold(shop::g_order, order);
  heap_.hold(shop::g_price, price);  // Only this pointer, which is off the path, has a type.
  heap_.grow_large();
  const std::vector<Reference> note = {heap_.through(order->note)};
  EXPECT_THAT(path(root, note), ElementsAre("Order?.note", "_"));

  names().begin_command();
  EXPECT_EQ(type_of(price), "Price?");
  EXPECT_THAT(path(root, note), ElementsAre("Order?.note", "Price?"));

  names().begin_command();
  EXPECT_THAT(path(root, note), ElementsAre("Order?.note", "_"));
}

TEST_F(Naming, VirtualBasesOfOneBlockChangeNoOtherBlocksNames) {
  auto* parcel = heap_.make<shop::Parcel>();
  auto* gift = heap_.make<shop::Gift>();
  auto* recorded = heap_.make<shop::Gift>("shop::Gift");
  parcel->gift.tax = gift->tax = recorded->tax = heap_.make<shop::Price>();
  const Root root = heap_.hold(shop::g_parcel, parcel);
  heap_.grow_large();
  const std::vector<Reference> in_member = {heap_.through(parcel->gift.tax)};
  const std::vector<std::string> asked_first = path(root, in_member);

  forget_names();
  EXPECT_THAT(path({.block = heap_.id(gift)}, {heap_.through(gift->tax)}),
              ElementsAre("Gift.tax", "Price?"));
  EXPECT_THAT(path({.block = heap_.id(recorded)}, {heap_.through(recorded->tax)}),
              ElementsAre("Gift.tax", "Price?"));
  names().begin_command();
  EXPECT_EQ(path(root, in_member), asked_first);
}

TEST_F(Naming, ASearchForOneSlotsOwnerChangesNoLaterAnswer) {
  const auto late_fee = std::make_unique<shop::Price*>();
  heap_.make<shop::Order>("shop::Order")->late_fee = late_fee.get();
  const Root root = heap_.hold(*late_fee, heap_.make<shop::Price>());
  heap_.grow_large();
  const auto answers = [&] { return std::pair(names().root(root).name, path(root, {})); };
  const auto before = answers();

  names().begin_command();
  EXPECT_EQ(names().outside_slot(root.slot).value().member.field, "late_fee[0]");

  names().begin_command();
  EXPECT_EQ(answers(), before);
}

TEST_F(Naming, PointersThatDisagreeGiveNoType) {
  auto* disputed = heap_.make<shop::Price>();
  heap_.hold(shop::g_price, disputed);
  heap_.hold(shop::g_customer, reinterpret_cast<shop::Customer*>(disputed));
  auto* order = heap_.make<shop::Order>("shop::Order");
  order->paid = heap_.make<shop::Price>();

  EXPECT_EQ(type_of(disputed), "_");
  EXPECT_EQ(type_of(order->paid), "_");
}

TEST_F(Naming, ALateDisputeTakesBackTheTypesThatCameFromMallocMemory) {
  const auto cart = std::make_unique<shop::Cart>();
  shop::g_cart = cart.get();
  cart->goods = heap_.make<shop::Taxed>();
  cart->goods->tax = heap_.make<shop::Price>();
  cart->shelf = heap_.make<shop::Shelf>();
  cart->shelf->browsing = reinterpret_cast<shop::Customer*>(cart->goods);

  EXPECT_EQ(type_of(cart->shelf), "Shelf?");
  EXPECT_EQ(type_of(cart->goods), "_");
  EXPECT_EQ(type_of(cart->goods->tax), "_");
}

TEST_F(Naming, ASlotTellsItsFieldAndWhetherItIsAPointer) {
  auto* order = heap_.make<shop::Order>("shop::Order");
  const auto slot = [&](const void* member) {
    return names().slot(heap_.id(order), address_of(member) - address_of(order));
  };
  EXPECT_EQ(slot(&order->note).pointerness, Pointerness::kPointer);
  EXPECT_EQ(slot(&order->token).field, "token");
  EXPECT_EQ(slot(&order->token).doubt, "is a uintptr_t, not a pointer");
  EXPECT_EQ(slot(&order->paid).field, "paid|owed_by");
}

TEST_F(Naming, ATypeIsFoundWithTheBestEvidenceThatItsBlocksWouldHave) {
  heap_.make<shop::Customer>("shop::Customer");
  heap_.make<shop::Price>("script::Closure");
  EXPECT_EQ(names().find_type("shop::Customer").value().evidence, Evidence::kRegistered);
  EXPECT_EQ(names().find_type("shop::Book").value().evidence, Evidence::kVtable);
  EXPECT_EQ(names().find_type("shop::Price").value().evidence, Evidence::kInferred);
  EXPECT_THAT(names().find_type("shop::Book").value().bases, ElementsAre("shop::Item"));
  EXPECT_EQ(names().find_type("script::Closure").value().name, "Closure");
  EXPECT_FALSE(names().find_type("shop::Magazine"));
}

}  // namespace
}  // namespace inspector
