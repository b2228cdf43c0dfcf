;; Defines a smob type with a mark function, as an extension in C would.
(use-modules (system foreign) (system foreign-library))

(define (from-c name result . arguments)
  (foreign-library-function #f name #:return-type result #:arg-types arguments))

(define name (string->pointer "cursor"))
(define tag ((from-c "scm_make_smob_type" size_t '* size_t) name 0))
((from-c "scm_set_smob_mark" void size_t '*) tag (foreign-library-pointer #f "scm_not"))
(define cursor (pointer->scm ((from-c "scm_i_new_smob" '* size_t size_t) tag 0)))
(getenv "STOP_HERE")
