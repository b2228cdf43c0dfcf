;; Holds memory in each way that ECL can. With the argument "fixed" it keeps no message.
(defpackage :mail (:use :cl))
(in-package :mail)

(defstruct sender name address)
(defclass item () ((body :initarg :body)))
(defclass message (item) ((sender :initarg :sender)))

(defvar *inbox* (make-hash-table :test 'equal))
(defvar *attachments* nil)
(defvar *is-indexing* nil)

(defun octets (count) (make-array count :element-type '(unsigned-byte 8)))
(defun pages (count) (loop repeat count collect (octets 50000)))

(let ((drafts (pages 60)))
  (defun count-drafts () (length drafts)))

(defun receive (number)
  (setf (gethash (format nil "m~d" number) *inbox*)
        (make-instance 'message :body (octets 3000) :sender (make-sender :name "x" :address number))))

(unless (member "fixed" (ext:command-args) :test #'equal)
  (dotimes (number 3000) (receive number)))
(mp:process-run-function
 'indexer (lambda () (let ((*attachments* (pages 100))) (setf *is-indexing* t) (sleep 1000))))
(loop until *is-indexing* do (sleep 0.001))

(let ((*attachments* (pages 120)))
  (let ((*attachments* (pages 80)))
    (dotimes (i 3) (ext:gc t))
    (print (length (pages 3)))
    (terpri)
    (finish-output)
    (ext:getenv "STOP_HERE")))
(ext:quit 0)
