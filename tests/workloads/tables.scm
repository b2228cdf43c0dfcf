;; Lists, strings and hash tables, of which one in ten is kept.
(define kept '())
(do ((round 0 (+ round 1))) ((= round 400))
  (let ((table (make-hash-table)))
    (for-each (lambda (n) (hash-set! table (number->string n) (iota 8 n))) (iota 500))
    (when (zero? (modulo round 10))
      (set! kept (cons table kept)))))
(display (length kept))
(newline)
