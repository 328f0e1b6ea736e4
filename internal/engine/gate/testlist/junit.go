package testlist

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"

	"golang.org/x/text/encoding/charmap"
)

// junitCase is a <testcase> element.
type junitCase struct {
	Class string `xml:"classname,attr"`
	Name  string `xml:"name,attr"`
	// Status is how GoogleTest and CTest mark a test that did not run.
	Status  string    `xml:"status,attr"`
	Skipped *struct{} `xml:"skipped"`
}

// JUnit returns the sorted tests in a JUnit XML report, or nothing if r is another kind of file. For a
// truncated report, it returns the tests up to the cut.
func JUnit(r io.Reader) []Test {
	decoder := xml.NewDecoder(r)
	decoder.Strict = false
	// Other encodings than UTF-8 are rare. Read as Latin-1, their names are at least stable.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return charmap.ISO8859_1.NewDecoder().Reader(r), nil }
	found, suite, isReport := newTally(), "", false
	for {
		token, err := decoder.Token()
		if err != nil {
			return found.tests("")
		}
		element, ok := token.(xml.StartElement)
		switch {
		case !ok:
		case element.Name.Local == "testsuites", element.Name.Local == "testsuite":
			isReport, suite = true, ""
			if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "name" }); i >= 0 {
				suite = element.Attr[i].Value
			}
		case !isReport:
			return nil
		case element.Name.Local == "testcase":
			var c junitCase
			if decoder.DecodeElement(&c, &element) != nil || c.Skipped != nil || c.Status == "notrun" || c.Status == "disabled" {
				continue
			}
			if c.Class == c.Name { // jest-junit repeats the name there.
				c.Class = ""
			}
			found.add(cmp.Or(c.Class, suite), c.Name)
		}
	}
}
