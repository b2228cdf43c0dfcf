;; Holds memory in each way that Guile can. With the argument "fixed" it keeps no message.
(use-modules (mail store) (srfi srfi-9) (rnrs bytevectors) (ice-9 threads) (oop goops))

(define-record-type <window> (make-window pixels) window? (pixels window-pixels))
(define-record-type <style> (make-style window) style? (window style-window))
(define-class <account> () (token #:init-keyword #:token))

(define (pages count) (map (lambda (_) (make-bytevector 50000 0)) (iota count)))
(define styles (make-weak-key-hash-table))
(define account (make <account> #:token "secret"))
(define paused #f)
(define restart #f)

(define (download)
  (let ((parts (pages 80)))
    (abort-to-prompt 'pause)
    (length parts)))

(define (compose)
  (let ((drafts (pages 60)))
    (call/cc (lambda (rest) (set! restart rest)))
    (length drafts)))

(define is-indexing #f)
(define (wait-for-ever) (set! is-indexing #t) (sleep 1000))
(define (index-mail archive)
  (wait-for-ever)
  (length archive))

(define (stop)
  (gc) (gc) (gc)
  (let ((read-already (pages 3)))
    (display (length read-already))
    (newline)
    (getenv "STOP_HERE")
    (force-output)))

(define (main)
  (let ((attachments (pages 120)))
    (stop)
    (length attachments)))

;; Assigning to a procedure keeps the compiler from inlining it.
(set! wait-for-ever wait-for-ever)
(set! index-mail index-mail)
(set! pages pages)
(set! stop stop)

(for-each receive-message (iota 3000))
(when (member "fixed" (command-line)) (forget-messages))
(do ((i 0 (+ i 1))) ((= i 500))
  (let ((window (make-window (make-bytevector 4000 0))))
    (hashq-set! styles window (make-style window))))
(call-with-prompt 'pause download (lambda (rest) (set! paused rest)))
(display (compose))
(call-with-new-thread (lambda () (index-mail (pages 100))))
(while (not is-indexing) (usleep 1000))
(display (main))
