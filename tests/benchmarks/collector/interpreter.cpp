// The example interpreter, on three programs whose data lives for different times: a search that
// keeps nothing, a merge sort of a long list, and a persistent search tree that lasts throughout.
#include <string>

#include "benchmark.h"
#include "docs/examples/interpreter/lisp.h"

namespace bench {
namespace {

constexpr char kFullSizes[] = "(define board 9) (define items 50000) (define rounds 3)";
constexpr char kQuickSizes[] = "(define board 5) (define items 300) (define rounds 2)";

constexpr char kProgram[] = R"(
(define (attacks? column distance placed)
  (if placed
    (if (= (car placed) column) 't
      (if (= (car placed) (+ column distance)) 't
        (if (= (car placed) (- column distance)) 't
          (attacks? column (+ distance 1) (cdr placed)))))))
(define (queens row column placed)
  (if (= row board) 1
    (if (= column board) 0
      (+ (if (attacks? column 1 placed) 0 (queens (+ row 1) 0 (cons column placed)))
         (queens row (+ column 1) placed)))))

(define seed 1)
(define (random) (set! seed (% (* seed 48271) 2147483647)))
(define (random-list count list)
  (if (= count 0) list (random-list (- count 1) (cons (random) list))))
(define (reverse-onto from onto)
  (if from (reverse-onto (cdr from) (cons (car from) onto)) onto))
(define (merge a b done)
  (if a
    (if b
      (if (< (car b) (car a))
        (merge a (cdr b) (cons (car b) done))
        (merge (cdr a) b (cons (car a) done)))
      (reverse-onto done a))
    (reverse-onto done b)))
(define (deal list a b)
  (if list (deal (cdr list) b (cons (car list) a)) (merge (sort a) (sort b) ())))
(define (sort list)
  (if (if list (cdr list)) (deal list () ()) list))
(define (digest list sum)
  (if list (digest (cdr list) (% (+ (* sum 31) (car list)) 1000000007)) sum))

(define (node key left right) (cons key (cons left right)))
(define (insert tree key)
  (if tree
    (let ((left (car (cdr tree))) (right (cdr (cdr tree))))
      (if (< key (car tree))
        (node (car tree) (insert left key) right)
        (node (car tree) left (insert right key))))
    (node key () ())))
(define (insert-all tree list)
  (if list (insert-all (insert tree (car list)) (cdr list)) tree))
(define (flatten tree rest)
  (if tree (flatten (car (cdr tree)) (cons (car tree) (flatten (cdr (cdr tree)) rest))) rest))

(define (work round tree sum)
  (if (= round rounds)
    (digest (flatten tree ()) sum)
    (let ((list (random-list items ())))
      (work (+ round 1) (insert-all tree list) (digest (sort list) (+ sum (queens 0 0 ())))))))
(work 0 () 0)
)";

}  // namespace

Result run_interpreter(const Options& options) {
  lisp::run(options.quick ? kQuickSizes : kFullSizes);
  return {static_cast<std::uint64_t>(lisp::as<lisp::Number>(lisp::run(kProgram))->value)};
}

}  // namespace bench
