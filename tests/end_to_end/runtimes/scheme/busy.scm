;; Keeps Guile's collector busy in all the ways that Guile uses it. The argument is how many rounds.
(use-modules (ice-9 threads) (ice-9 control) (srfi srfi-1) (srfi srfi-9))

(define rounds (string->number (cadr (command-line))))

(define-record-type <node> (node left right) node? (left left) (right right))
(define (tree depth) (and (> depth 0) (node (tree (- depth 1)) (tree (- depth 1)))))
(define (size tree) (if tree (+ 1 (size (left tree)) (size (right tree))) 0))

;; Only the frames of the virtual machine hold these numbers, which have no pointers in them.
(define (deep-sum depth)
  (if (zero? depth)
      (size (tree 8))
      (let ((mine (* depth 0.5)))
        (+ (deep-sum (- depth 1)) (inexact->exact (* 2 mine))))))

(define (count-words round)
  (let ((table (make-hash-table)))
    (do ((n 0 (+ n 1))) ((= n 1000))
      (let ((word (string->symbol (string-append "w" (number->string (modulo (* n round) 701))))))
        (hashq-set! table word (cons n (hashq-ref table word '())))))
    (hash-count (const #t) table)))

(define (generate count)
  (let next ((step (lambda () (for-each (lambda (n) (shift k (cons n k))) (iota count)) #f))
             (sum 0))
    (let ((yielded (reset (step))))
      (if yielded (next (lambda () ((cdr yielded) #f)) (+ sum (car yielded))) sum))))

;; Guile 3.0.8 crashes now and then, on stock libgc too, if one thread collects while another is
;; growing a deep stack. So the threads do only this part of the work.
(define (shallow-work round) (+ (size (tree 13)) (count-words round)))

(define (work round)
  (+ (shallow-work round) (deep-sum 2000) (generate 200)
     (apply + (sort (map (lambda (n) (modulo (* n 7919) 1009)) (iota 2000)) <))))

(define (report name value) (display name) (display ": ") (display value) (newline))

(define lasting (tree (if (> rounds 20) 19 10)))
(report "alone" (fold + 0 (map work (iota rounds 1))))
(report "in threads"
        (map join-thread
             (map (lambda (first)
                    (call-with-new-thread
                     (lambda ()
                       (usleep 100)
                       (fold (lambda (round sum) (+ sum (shallow-work round)))
                             0 (iota (quotient rounds 2) first)))))
                  '(1 2))))

;; A stale word may keep a few of the others, so we ask only that most of them go.
(define weak (make-weak-key-hash-table))
(define guardian (make-guardian))
(define kept
  (filter-map (lambda (n)
                (let ((key (list n)))
                  (hashq-set! weak key (number->string n))
                  (guardian (vector n))
                  (and (zero? (modulo n 10)) key)))
              (iota 2000)))
(gc)
(gc)
(report "kept keys" (count (lambda (key) (equal? (hashq-ref weak key) (number->string (car key)))) kept))
(report "most other keys went" (< (hash-fold (lambda (key value sum) (+ sum 1)) 0 weak) 400))
(report "the guardian returns most"
        (let wait ((returned 0) (tries 0))
          (cond ((> returned 1800) #t)
                ((guardian) (wait (+ returned 1) tries))
                ((= tries 1000) #f)
                (else (usleep 10000) (gc) (wait returned (+ tries 1))))))
(report "lasting" (size lasting))
