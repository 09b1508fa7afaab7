package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSiteAnswersInvitationsWithThePage(t *testing.T) {
	site := Site{pageFile: []byte("page"), gameFile: []byte("game")}
	get := func(path, known string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", known)
		site.ServeHTTP(response, request)
		return response
	}
	for path, want := range map[string]string{"/": "page", "/K7QXM4T": "page", "/index.html": "page", "/" + gameFile: "game"} {
		assert.Equal(t, want, get(path, "").Body.String(), path)
	}
	assert.Equal(t, http.StatusNotFound, get("/favicon.ico", "").Code)
	assert.Equal(t, "/K7QXM4T", get("/K7QXM4T/", "").Header().Get("Location"))
	assert.Equal(t, "/%5Celsewhere", get(`/a/%5Celsewhere`, "").Header().Get("Location"), "a redirect stays on this host")
	assert.Equal(t, http.StatusNotModified, get("/"+gameFile, get("/"+gameFile, "").Header().Get("ETag")).Code, "a reload fetches nothing")
}
