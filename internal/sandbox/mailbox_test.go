package sandbox

import (
	"os"
	"testing"
)

func TestTheNewestMailOutlastsARestart(t *testing.T) {
	var before, after mailbox
	dir := t.TempDir()
	err := before.open(dir)
	for i := 0; i < maxMails+2 && err == nil; i++ {
		err = before.add(Mail{Subject: "件名"})
	}
	if err == nil {
		err = after.open(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(dir)
	if kept := after.list(""); len(files) != maxMails || len(kept) != maxMails || kept[0].Number != 3 || kept[0].Subject != "件名" {
		t.Errorf("%d files and %d mails are kept", len(files), len(kept))
	}
}
