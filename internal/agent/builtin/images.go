package builtin

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/run"
)

// Anthropic and OpenAI both accept images of this size and of these types.
const maxImage = 5 << 20

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func readImages(paths []string) ([]model.Image, error) {
	var images []model.Image
	for _, path := range paths {
		image, err := readImage(path)
		if err != nil {
			return nil, endTurn(run.Errored, "attach %q: %v", path, err)
		}
		images = append(images, image)
	}
	return images, nil
}

func readImage(path string) (model.Image, error) {
	f, err := os.Open(path)
	if err != nil {
		return model.Image{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxImage+1))
	mediaType := http.DetectContentType(data)
	switch {
	case err != nil:
		return model.Image{}, err
	case len(data) > maxImage:
		return model.Image{}, fmt.Errorf("it is larger than %d MB; scale it down", maxImage>>20)
	case !slices.Contains(imageTypes, mediaType):
		return model.Image{}, fmt.Errorf("it is %s; save it as PNG, JPEG, GIF or WebP", mediaType)
	}
	return model.Image{MediaType: mediaType, Data: data}, nil
}
