package main

import (
	"fmt"

	pb "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
)

// A refusal is a reply whose status is not OK. Unlike a failed call, it does not end a run.
type refusal struct {
	code    pb.Code
	message string
}

func (r refusal) Error() string {
	return fmt.Sprintf("refused with code %d: %s", r.code, r.message)
}

// outcome folds the two ways in which a call can fail into one error.
func outcome(status *pb.Status, err error) error {
	if err != nil || status.GetCode() == pb.Code_OK {
		return err
	}
	return refusal{status.GetCode(), status.GetMessage()}
}
