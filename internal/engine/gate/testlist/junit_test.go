package testlist_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/engine/gate/testlist"
)

func TestJUnit(t *testing.T) {
	for report, want := range map[string]tests{
		`<?xml version="1.0" encoding="UTF-8"?>
		<testsuite name="shop.CartTest" time="0.03">
			<properties><property name="java.version" value="17"/></properties>
			<testcase name="addsUp" classname="shop.CartTest"><system-out><![CDATA[<skipped/>]]></system-out></testcase>
			<testcase name="breaks" classname="shop.CartTest"><failure message="no"/></testcase>
			<testcase name="later" classname="shop.CartTest"><skipped/></testcase>
		</testsuite>`: {"shop.CartTest > addsUp", "shop.CartTest > breaks"},
		`<testsuites><testsuite name="cart">
			<testcase classname="adds up" name="adds up"/><testcase classname="adds up" name="adds up"/>
			<testcase name="disabled" status="notrun"/>
		</testsuite></testsuites>`: {"cart > adds up", "cart > adds up [#2]"},
		"<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='caf\xe9'/><testcase name='cut": {"café"},

		`<project><testsuite><testcase name="no report"/></testsuite></project>`: nil,
		`{"testcase": 1}`: nil,
	} {
		if got := testlist.JUnit(strings.NewReader(report)); !slices.Equal(got, want) {
			t.Errorf("%s\nhas %q, want %q", report, got, want)
		}
	}
}
