// The C++ API of libauto. It needs C++17, and works without RTTI or exceptions.
//
//   struct Node { autogc::Member<Node> next; };
//   autogc::Root<Node> head = autogc::make<Node>();
//   head->next = autogc::make<Node>();
//
// Hold a block with a plain pointer on the stack, a Member in another block, and a Root elsewhere.
#pragma once

#include "autogc/allocator.h"
#include "autogc/array.h"
#include "autogc/collected_frame.h"
#include "autogc/function.h"
#include "autogc/hash_map.h"
#include "autogc/hash_set.h"
#include "autogc/make.h"
#include "autogc/member.h"
#include "autogc/root.h"
#include "autogc/weak.h"
#include "autogc/weak_map.h"
#include "autogc/zone.h"
