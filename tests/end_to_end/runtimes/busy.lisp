;;; Keeps ECL's collector busy in all the ways that ECL uses it. The last argument is how many rounds.
(defparameter *rounds* (parse-integer (car (last (ext:command-args)))))
(defvar *bound* nil)

(defun tree (depth) (and (plusp depth) (cons (tree (1- depth)) (tree (1- depth)))))

;;; Only the stacks that the root callback pushes hold these strings.
(defun deep-sum (depth)
  (if (zerop depth)
      (length (make-list 5000))
      (+ (let ((*bound* (format nil "~d" depth)))
           (+ (catch 'up (deep-sum (1- depth))) (parse-integer *bound*)))
         (length *bound*))))

(defun count-words (round)
  (let ((table (make-hash-table :test #'equal)))
    (dotimes (n 500 (hash-table-count table))
      (push n (gethash (princ-to-string (mod (* n round) 701)) table)))))

(defparameter *shape* (tree 12))

(defun work (round)
  (+ (loop repeat 20 count (equal (copy-tree *shape*) *shape*))
     (deep-sum 100)
     (count-words round)
     (mod (reduce #'* (loop for n from 1 to 500 collect n)) 1000003)
     (reduce #'+ (sort (map 'list (lambda (n) (mod (* n 7919) 1009)) (make-array 500 :initial-element round)) #'<))))

(defun sum-of-work (first count) (loop for round from first repeat count sum (work round)))

(defparameter *lasting* (loop repeat *rounds* collect (copy-tree *shape*)))
(format t "alone: ~d~%" (sum-of-work 1 *rounds*))
(format t "in threads: ~a~%"
        (mapcar #'mp:process-join
                (loop for first in '(1 2)
                      collect (mp:process-run-function "worker" #'sum-of-work first (floor *rounds* 4)))))

;;; A stale word may keep a few of the others, so we ask only that most of them go.
(defparameter *finalized* 0)
(defparameter *pointers* nil)
(defparameter *kept*
  (loop for n below 2000
        for object = (vector n)
        do (push (ext:make-weak-pointer object) *pointers*)
           (ext:set-finalizer (vector n) (lambda (dead) (declare (ignore dead)) (incf *finalized*)))
        when (zerop (mod n 10)) collect object))
(dotimes (round 3) (ext:gc t))
(let ((left (remove nil (mapcar #'ext:weak-pointer-value *pointers*))))
  (format t "kept objects: ~d~%" (length (intersection left *kept*)))
  (format t "most others went: ~a~%" (< (length left) 400)))
(format t "most were finalized: ~a~%" (> *finalized* 1800))
(format t "lasting: ~d~%" (count *shape* *lasting* :test #'equal))
