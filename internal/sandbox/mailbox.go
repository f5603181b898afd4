package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
)

// maxMails is how many mails are kept. The oldest makes way for the next.
const maxMails = 1000

// A MailMode is how the mail server behaves.
type MailMode string

// The modes.
const (
	MailAccept MailMode = "accept"
	MailRefuse MailMode = "refuse" // 550 to every recipient
	MailDefer  MailMode = "defer"  // 451 to every recipient
	MailDown   MailMode = "down"   // 421 to every greeting
)

// A mailbox keeps each mail in a file of its own, outside the journal, which never forgets.
type mailbox struct {
	dir string // empty when the mail is in memory only

	mu    sync.Mutex
	mails []Mail // oldest first
	mode  MailMode
}

func (b *mailbox) open(dir string) error {
	b.dir = dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		var m Mail
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err == nil {
			err = json.Unmarshal(data, &m, jsonOptions)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		b.mails = append(b.mails, m)
	}
	return err
}

func (b *mailbox) file(m Mail) string {
	return filepath.Join(b.dir, fmt.Sprintf("%012d.json", m.Number))
}

func (b *mailbox) add(m Mail) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Number = 1; len(b.mails) > 0 {
		m.Number += b.mails[len(b.mails)-1].Number
	}
	surplus := b.mails[:max(0, len(b.mails)+1-maxMails)]
	if b.dir != "" {
		// By way of a draft, so that a killed process leaves no half of a mail.
		draft := filepath.Join(b.dir, "draft")
		if err := os.WriteFile(draft, encode(m), 0o600); err != nil {
			return err
		}
		if err := os.Rename(draft, b.file(m)); err != nil {
			return err
		}
		for _, old := range surplus {
			_ = os.Remove(b.file(old)) // one that stays is surplus again after a restart
		}
	}
	b.mails = append(b.mails[len(surplus):], m)
	return nil
}

// list returns the mail for one recipient, or all of it.
func (b *mailbox) list(to string) []Mail {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.mails), func(m Mail) bool { return to != "" && !slices.Contains(m.To, to) })
}

func (b *mailbox) setMode(mode MailMode) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mode = mode
}

func (b *mailbox) currentMode() MailMode {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.mode
}
