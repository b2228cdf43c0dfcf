; A tour of the language. Each comment gives what the line prints.

(define (range from to)
  (if (< from to) (cons from (range (+ from 1) to))))
(define (map f list)
  (if list (cons (f (car list)) (map f (cdr list)))))
(print (map (lambda (n) (* n n)) (range 1 6)))  ; (1 4 9 16 25)

; A closure keeps its scope alive.
(define (counter)
  (let ((count 0)) (lambda () (set! count (+ count 1)))))
(define next (counter))
(define (repeat times f)
  (if (< 0 times) (begin (f) (repeat (- times 1) f))))
(repeat 20000 next)
(print (next))  ; 20001

; An old vector that keeps getting new values.
(define squares (vector))
(repeat 5000 (lambda () (let ((n (vector-length squares))) (vector-push! squares (* n n)))))
(collect)
(vector-set! squares 0 (range 0 3))
(repeat 20000 (lambda () (cons 1 2)))
(print (vector-ref squares 0))  ; (0 1 2)
(print (vector-ref squares 4999))  ; 24990001

; Cycles are collected, as weak boxes show. A stale word on the stack may hold a few.
(define (ring)
  (let ((pair (cons 0 ()))) (set-cdr! pair pair)))
(define kept (ring))
(define kept-box (weak kept))
(define boxes ())
(repeat 1000 (lambda () (set! boxes (cons (weak (ring)) boxes))))
(collect)
(define (count-full boxes full)
  (if boxes (count-full (cdr boxes) (if (weak-ref (car boxes)) (+ full 1) full)) full))
(print (< (count-full boxes 0) 100))  ; t
(print (eq? (weak-ref kept-box) kept))  ; t
