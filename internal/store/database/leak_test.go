package database_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/store/database/dbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(dbtest.Main{M: m}) }
