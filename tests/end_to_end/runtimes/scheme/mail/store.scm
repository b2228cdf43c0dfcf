;; The module of mail.scm that keeps its messages.
(define-module (mail store)
  #:use-module (srfi srfi-9)
  #:use-module (rnrs bytevectors)
  #:export (receive-message forget-messages))

(define-record-type <message>
  (make-message subject body on-reply)
  message?
  (subject message-subject)
  (body message-body)
  (on-reply message-on-reply))

(define *inbox* (make-hash-table))

(define (make-replier quoted)
  (lambda (text) (cons text quoted)))

(define (receive-message number)
  (let ((subject (string-append "Gr\u00fc\u00dfe \u03bb " (number->string number))))
    (hash-set! *inbox* number
               (make-message subject (make-bytevector 3000 0) (make-replier (make-vector 40 number))))))

(define (forget-messages) (hash-clear! *inbox*))
