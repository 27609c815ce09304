// Package interop runs Apache's Go gRPC client against the broker that ../with-broker started.
package interop

import (
	"log"
	"os"
	"testing"

	rmq "github.com/apache/rocketmq-clients/golang/v5"
)

func TestMain(m *testing.M) {
	if err := os.Setenv(rmq.CLIENT_LOG_ROOT, requiredVariable("INTEROP_DIR")); err != nil {
		log.Fatal(err)
	}
	rmq.ResetLogger()
	os.Exit(m.Run())
}

func requiredVariable(name string) string {
	value := os.Getenv(name)
	if value == "" {
		log.Fatalf("%s is not set; run tests/interop/run --suite grpc-go", name)
	}
	return value
}
